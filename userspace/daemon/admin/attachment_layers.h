// One policy on one cgroup. Only one thread at a time may change attachments.
#pragma once

#include "daemon/sandbox/mount_context.h"
#include "daemon/state/daemon.h"

namespace cordon {

// Takes over from `replaced` in one step and ends that, or leaves it and throws. Gives `replaced` itself if
// nothing would change.
SandboxPtr attach_layer(Daemon& daemon, AttachmentRecord wanted, const std::string& cgroup,
                        MountContext& mounts, const SandboxPtr& replaced);
// It has no thread yet. Null if it has no layer: an earlier cordond had another layout, or did not finish
// attaching it.
SandboxPtr adopt_layer(Daemon& daemon, SandboxRecord record, MountContext& mounts);
void detach_layer(Daemon& daemon, const SandboxPtr& attachment, const std::string& why,
                  bool is_replaced = false);

// Strays are attached, and were neither adopted nor attached by this cordond.
std::vector<std::string> cgroups_of_strays(Daemon& daemon);
void remove_strays(Daemon& daemon);

}  // namespace cordon
