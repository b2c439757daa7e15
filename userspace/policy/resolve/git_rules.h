#pragma once

#include <vector>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// The rules that follow from git's configuration: the hooks and included files that it names are protected as
// `.git/hooks` is, and the user's own ignore and attributes files are among the tools' settings.
std::vector<Rule> rules_from_git_config(const Policy& policy, const Context& context);

bool protects_git(const Policy& policy);

}  // namespace cordon
