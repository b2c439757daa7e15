#pragma once

#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// Fills in a rule's pattern: expands `~` and variables, anchors it, and follows symlinks in its leading
// names. A void grant gives no rule, and a denial may give several. Throws for a wrong rule.
std::vector<Rule> resolve_rule(Rule rule, const Context& context);

}  // namespace cordon
