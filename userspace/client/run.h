#pragma once

#include <string>
#include <vector>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

struct RunOptions {
  std::vector<std::string> command;
  std::string name;
  std::string events_file;
  std::vector<int> kept_descriptors;
  bool audit = false;
  bool quiet = false;
};

// Runs the command under the policy, and gives its status. It throws only if the command has not run.
int run_confined(Policy policy, const Context& context, const RunOptions& options);

}  // namespace cordon
