#pragma once

#include <string>
#include <vector>

#include "policy/context.h"
#include "policy/glob.h"

namespace cordon {

// The paths that a rule's leading names stand for. A denial gets one for each link on the way too, so that
// the link cannot be swapped. A grant stops at a link that it must not follow, and then notes that link.
std::vector<std::string> readings_of(Rule& rule, const PatternParts& parts, const Context& context);

}  // namespace cordon
