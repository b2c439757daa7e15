#pragma once

#include <functional>
#include <string>
#include <vector>

#include "events/event.h"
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
  bool learns = false;                // auditing leaves denials in force
  std::vector<std::string> policies;  // that -p named, in full

  // Hears each event first. False keeps it off standard error.
  std::function<bool(const Event&)> on_event = [](const Event& /*event*/) { return true; };
  // Called with the sandbox's id whenever `input` is readable, until it gives false.
  int input = -1;
  std::function<bool(const std::string&)> on_input;
};

// Runs the command under the policy, and gives its status. It throws only if the command has not run.
int run_confined(Policy policy, const Context& context, const RunOptions& options);

}  // namespace cordon
