#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launch/confined_process.h"
#include "launch/secrets/issued_secrets.h"
#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

struct RunOptions {
  std::vector<std::string> command;
  std::string name;
  std::string events_file;
  std::vector<int> kept_descriptors;
  bool audit = false;
  bool quiet = false;
  bool learns = false;                   // auditing leaves denials in force
  std::vector<std::string> policies;     // that -p named, in full
  std::optional<Environment> variables;  // for the command, in place of the context's

  // It leaves signals, job control and standard error to its caller.
  bool is_embedded = false;
  bool has_own_terminal = false;  // which no shell reads afterwards
  bool asks = false;              // its caller hears its questions among its events

  // Hears each warning, before the command starts.
  std::function<void(const std::string&)> on_warning = [](const std::string& /*warning*/) {};
  // Called once the command has been let go.
  std::function<void(const ConfinedProcess&)> on_start = [](const ConfinedProcess& /*confined*/) {};
  // Hears each event first. False keeps it off standard error.
  std::function<bool(const Event&)> on_event = [](const Event& /*event*/) { return true; };
  // Called with the sandbox's id whenever `input` is readable, until it gives false.
  int input = -1;
  std::function<bool(const std::string&)> on_input;
};

// A policy with all that one run adds to it. Nothing changes it from here on.
struct RunPlan {
  RunPlan(Policy loaded, const Context& context, const RunOptions& options);

  Fd events_file;
  IssuedSecrets secrets;
  const Policy policy;
};

// Runs the command under the policy. It throws only if the command has not run.
Exited run_confined(RunPlan& plan, const Context& context, const RunOptions& options);

}  // namespace cordon
