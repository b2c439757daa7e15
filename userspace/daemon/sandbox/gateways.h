// Each gateway is a process in a cgroup beside its sandbox's, under a layer of its own. These are for the
// sandbox's own thread, once it has a slot.
#pragma once

#include "daemon/state/daemon.h"

namespace cordon {

// The memory file that a process holds under this number, for its path alone. Empty for -1.
// It must be the user's own, since the holder's id may have passed to another's process.
Fd open_memory_file(const Process& holder, int number, uid_t user);

// Whether its policy needs one, and it has none.
bool lacks_gateway(const Sandbox& sandbox);
// Returns once a new gateway serves, in place of any earlier one.
void start_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision);
// Before the sandbox's table is switched: has a gateway ready for the new policy, if that needs one. The
// running one is kept where it can be, with its connections and the addresses that it knows.
void prepare_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision);
// After the switch.
void release_gateway(Daemon& daemon, Sandbox& sandbox);
// Takes over what an earlier cordond left, whether or not that still runs.
void adopt_gateway(Daemon& daemon, Sandbox& sandbox);
// Leaves no process, cgroup or layer. The addresses that it admitted stay admitted.
void end_gateway(Daemon& daemon, Sandbox& sandbox);

// Those on this very cgroup.
std::vector<SandboxPtr> attachments_with_gateways(const Daemon& daemon, uint64_t cgroup);
// For one that has been detached: takes the programs off its cgroup, unless another needs them.
void end_diversion(const Daemon& daemon, const Sandbox& attachment);
// Of an attachment of which only this slot is known.
void end_stray_gateway(Daemon& daemon, uint32_t served);

}  // namespace cordon
