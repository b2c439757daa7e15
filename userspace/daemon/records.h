#pragma once

#include <vector>

#include "control/messages.h"

namespace cordon {

// One file for each running sandbox, under /run, from which a restarted cordond adopts them.

void save_record(const SandboxRecord& record);
void delete_record(const std::string& id);
// Outer sandboxes come before those nested in them.
std::vector<SandboxRecord> load_records();

}  // namespace cordon
