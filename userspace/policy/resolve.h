#pragma once

#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// Fills in a rule's pattern: expands `~` and variables, anchors it, and follows symlinks in its leading
// names. A void grant gives no rule. A denial gives one for each link on the way too, so that the link
// cannot be swapped. Throws for a wrong rule.
std::vector<Rule> resolve_rule(const Rule& rule, const Context& context);

}  // namespace cordon
