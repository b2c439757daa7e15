#pragma once

#include <chrono>
#include <vector>

#include "daemon/sandbox.h"

namespace cordon {

// With controllers, the command runs here beneath the sandbox's cgroup, so that nested sandboxes can have
// limits too.
inline constexpr const char* kCommandCgroup = "command";

// Makes the controllers that a policy needs available to the sandbox. Throws if one cannot be.
void provide_controllers(const Sandbox& sandbox, const Policy& policy);

// Writes the policy's limits to the sandbox's cgroup, and takes any others away.
void set_limits(const Sandbox& sandbox, const Policy& policy);

std::optional<std::chrono::steady_clock::time_point> deadline_of(const Sandbox& sandbox);

// An event for each limit that was hit since `layer` last counted. Call it with the sandbox's `change` held.
std::vector<Event> new_limit_events(const Sandbox& sandbox, cordon_layer& layer);
Event limit_event(const Sandbox& sandbox, RuleKind kind, uint64_t count);

}  // namespace cordon
