#pragma once

#include <string>
#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// Removes the variables that the policy denies, and gives their names.
std::vector<std::string> remove_denied_variables(const Policy& policy, Environment& variables);

void set_variables(const Policy& policy, Environment& variables);

}  // namespace cordon
