#pragma once

#include <vector>

#include "control/messages.h"
#include "daemon/revision.h"

namespace cordon {

// The mode of cordond's files. Root in a sandbox is their owner too, but has no capability to pass this.
inline constexpr mode_t kForCapableRoot = 0;

// One file for each running sandbox and each attachment, under /run, from which a restarted cordond adopts
// them.

void save_record(SandboxRecord record);
void save_record(SandboxRecord record, const Revision& revision);
void delete_record(const SandboxInfo& info);
enum class OnUnreadable { kLog, kThrow };
// Outer sandboxes come before those nested in them.
std::vector<SandboxRecord> load_records(OnUnreadable choice);
std::vector<SandboxRecord> load_attachment_records(OnUnreadable choice);
// Their paths.
std::vector<std::string> unreadable_attachment_records();

}  // namespace cordon
