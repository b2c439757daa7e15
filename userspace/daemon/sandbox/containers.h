// What sets a container apart from other sandboxes. Its engine owns its cgroup, and its first process is as
// hostile as the rest.
#pragma once

#include "daemon/state/daemon.h"

namespace cordon {

// Puts the cgroup of a container that waits for its start under the policy.
SandboxPtr start_container(Daemon& daemon, const Caller& caller, ContainerRequest request);

// Takes up its mounts, root and network after a restart, as far as they are still those of its start.
void adopt_container_view(Sandbox& container, const Process& init);

// A sandbox's mount table. A container that moves a mount into a deep tree, so that its next policy would be
// too large, gets the table of its start.
std::string mounts_of(const Sandbox& sandbox);

// For its own thread, once its first process has ended. It ends the others, and its gateway.
void stop_container(Daemon& daemon, Sandbox& container);

// Only then may its policy go, since an `exec` that was under way can enter the cgroup until then.
bool has_been_removed(const Sandbox& container);

// It has no launcher to clear a file that looks like a secret.
void withhold_suspects(Daemon& daemon, Sandbox& container);

}  // namespace cordon
