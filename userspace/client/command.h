#pragma once

#include <string>
#include <vector>

#include "control/messages.h"
#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

inline constexpr int kExitCannotRun = 126;
inline constexpr int kExitNotFound = 127;

// The environment that a command gets under a policy.
struct CommandEnvironment {
  Environment variables;
  std::vector<std::string> removed;
  std::string tmpdir;  // empty unless the policy grants the private one
};

CommandEnvironment prepare_environment(const Policy& policy, const Context& context);

// Those of files.mkdir that are missing.
void make_folders(const Policy& policy);

Setting setting_of(const Context& context, std::vector<std::string> policies);

// Replaces this process. If it cannot, it says why and gives 126 or 127, as a shell does.
int exec_command(const std::vector<std::string>& command, const Environment& variables);

}  // namespace cordon
