// Putting a container under its policy, and keeping it under the one that its file holds.
#pragma once

#include "base/process.h"
#include "launch/containers/container_state.h"
#include "policy/load/loader.h"
#include "protocol/control.h"

namespace cordon {

// Throws if this container may not have it.
WrittenPolicy written_policy_of(const ContainerState& state);

// `init` has been created, and waits for its start. Throws unless it is confined then.
void confine_container(const ContainerState& state, const std::string& state_path, const Process& init);

// How a running container's paths and names are read.
Context context_of_container(const Description& container);

// For root: gives each container today's policy and secrets. Gives a line for each that keeps older ones.
std::vector<std::string> reload_containers();

}  // namespace cordon
