#pragma once

#include <string>

#include "report/findings.h"

// Tallies as markup. Each is empty for an empty tally, and says what it leaves out.
namespace cordon::reporting {

std::string warnings_list(const Tally& warnings, const Period& whole);
// When sandboxes began and ended, and when each refusal and host first came up.
std::string moments_table(const Findings& findings);
std::string refusals_table(const Tally& refusals, const Period& whole, size_t most_rows);
std::string peers_table(const Tally& peers, const Period& whole, size_t most_rows);
// Grouped by folder, so that one busy folder cannot hide the others.
std::string files_table(const Tally& files, const Period& whole, size_t most_folders);

}  // namespace cordon::reporting
