#pragma once

#include <vector>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// For an entry of [[secrets]]: itself with its paths made absolute, a rule for each of its hosts, and denials
// of the files that hold its real value. Only the first one's pattern tells where that value comes from.
std::vector<Rule> resolve_secret(const Rule& rule, const Context& context);

}  // namespace cordon
