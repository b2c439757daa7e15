#pragma once

#include <string>
#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// The environment that a command gets under a policy.
struct CommandEnvironment {
  Environment variables;
  std::vector<std::string> removed;
  std::string tmpdir;  // empty unless the policy grants the private one
};

CommandEnvironment prepare_environment(const Policy& policy, const Context& context);

// Replaces this process. If it cannot, it says why and gives 126 or 127, as a shell does.
int exec_command(const std::vector<std::string>& command, const Environment& variables);

}  // namespace cordon
