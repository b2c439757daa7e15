#pragma once

#include "daemon/sandbox/life_cycle.h"

namespace cordon {

// Puts the launcher's waiting child under the policy.
SandboxPtr start_sandbox(Daemon& daemon, const Caller& caller, StartRequest request);

// The steps that a container's start shares with that.
Compiled compile_first(Daemon& daemon, Sandbox& sandbox, const PackedRules& rules);
void announce_start(Daemon& daemon, Sandbox& sandbox);
void complete_start(Daemon& daemon, Sandbox& sandbox);

// Throws unless the caller may have this process confined.
void require_own_child(const Daemon& daemon, const Caller& caller, const Process& child);
// The name of one that a process would shed by a move between these cgroups.
std::optional<std::string> attachment_left(const Daemon& daemon, const std::string& from,
                                           const std::string& to);
SandboxPtr innermost_sandbox_around(const Daemon& daemon, const std::string& cgroup);

}  // namespace cordon
