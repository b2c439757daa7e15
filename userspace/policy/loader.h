#pragma once

#include <string>
#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

struct PolicyChoice {
  std::vector<std::string> names;  // files or presets; none means the default for this folder
  std::vector<Rule> flags;
};

// Reads every source, in order, and resolves its rules. Throws for the first thing wrong.
Policy load_policy(const PolicyChoice& choice, const Context& context);

// Where this folder's own policy is kept.
std::string project_policy_path(const Context& context);

}  // namespace cordon
