#pragma once

#include <string>

#include "report/processes.h"

namespace cordon::reporting {

// Draws the processes of each sandbox. If there are too many, those with refusals come first.
std::string tree_html(const Processes& processes, const Period& whole);

}  // namespace cordon::reporting
