// Putting a container under its policy, and keeping it under the one that its file holds.
#pragma once

#include "base/process.h"
#include "launch/containers/container_view.h"
#include "policy/load/loader.h"

namespace cordon {

// Throws if this container may not have it.
WrittenPolicy written_policy_of(const ContainerState& state);

// `init` has been created, and waits for its start. Throws unless it is confined then.
void confine_container(const ContainerView& view, const std::string& state_path, const Process& init);

// Gives it today's policy and secrets. The result is a problem that is left, if any.
std::string refresh_container(const std::string& id);

}  // namespace cordon
