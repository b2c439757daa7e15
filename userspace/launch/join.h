#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/process.h"

namespace cordon {

struct JoinOptions {
  bool has_own_terminal = false;  // which no shell reads afterwards
  std::function<void(const Process&)> on_start = [](const Process& /*command*/) {};
};

// Runs a command in a running sandbox, with that one's variables, and gives its status as a shell would. It
// throws only if the command has not run. All that it has started ends with it.
int run_joined(const std::string& sandbox, const std::vector<std::string>& command,
               const JoinOptions& options = {});

}  // namespace cordon
