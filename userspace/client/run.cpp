#include "client/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "automaton/review.h"
#include "client/command.h"
#include "client/confined_process.h"
#include "client/connection.h"
#include "client/events_file.h"
#include "client/janitor.h"
#include "client/job_control.h"
#include "client/reporter.h"
#include "policy/proxy.h"

namespace cordon {
namespace {

// Our own descriptors close on exec; those that came from the caller cannot.
bool came_from_caller(int descriptor) { return fcntl(descriptor, F_GETFD) == 0; }

std::vector<int> descriptors_to_pass(const std::vector<int>& kept) {
  std::vector<int> passed;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (came_from_caller(stream)) passed.push_back(stream);
  }
  for (const int descriptor : kept) {
    if (!came_from_caller(descriptor)) {
      throw Error(fmt::format("--keep-fd {0}: descriptor {0} is not open", descriptor),
                  fmt::format("Open it in the shell, as in {}<FILE.", descriptor));
    }
    if (std::ranges::find(passed, descriptor) == passed.end()) passed.push_back(descriptor);
  }
  if (passed.size() > kMaxInheritedDescriptors) {
    throw Error(fmt::format("a command inherits at most {} descriptors", kMaxInheritedDescriptors));
  }
  return passed;
}

// When the command closes a pipe, its other end must notice.
void let_go_of(const std::vector<int>& descriptors) {
  const Fd nowhere(open("/", O_PATH | O_CLOEXEC));
  for (const int descriptor : descriptors) {
    if (descriptor != STDERR_FILENO) dup3(nowhere.get(), descriptor, O_CLOEXEC);
  }
}

int attend(ConfinedProcess& confined, const JobControl& job, const RunOptions& options,
           const ConfinedProcess::EventHandler& handler) {
  for (int input = options.input;;) {
    std::array<pollfd, 2> watched = {
        {{job.fd(), POLLIN, 0}, {confined.is_connected() ? input : -1, POLLIN, 0}}};
    confined.attend(watched, kForever, handler);
    if (const auto status = watched[0].revents != 0 ? job.relay(confined.process()) : std::nullopt)
      return *status;
    if (watched[1].revents != 0 && !options.on_input(confined.id())) input = -1;
  }
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): it gains the proxies' addresses.
int run_confined(Policy policy, const Context& context, const RunOptions& options) {
  const std::vector<int> inherited = descriptors_to_pass(options.kept_descriptors);
  add_proxy_addresses(policy);
  const CommandEnvironment environment = prepare_environment(policy, context);
  // The file keeps its old events if no run can start.
  if (!options.events_file.empty()) connect_to_daemon();
  Reporter reporter(
      options.quiet,
      options.events_file.empty() ? Fd() : open_events_file(options.events_file, context.folder, policy),
      environment.removed);
  const JobControl job;
  ConfinedProcess confined(
      {options.name, options.command, context.folder, options.audit || options.learns, policy.rules, -1,
       inherited, options.learns, setting_of(context, options.policies)},
      [&] {
        job.restore();
        return exec_command(options.command, environment.variables);
      });
  const Janitor janitor(confined.kill_switch(), environment.tmpdir);

  make_folders(policy);
  for (const std::string& warning : find_risky_rules(policy)) reporter.warn(warning);
  const auto handler = [&](const Event& event) { reporter.report(event, options.on_event(event)); };

  confined.release();
  let_go_of(inherited);
  std::optional<int> status;
  try {
    status = attend(confined, job, options, handler);
    reporter.conclude(confined.finish(handler));
  } catch (const std::exception& error) {
    // The janitor ends the tree. 125 would claim that the command never ran.
    print_error("cordon", error);
  }
  return confined.has_timed_out() ? kExitTimedOut : status.value_or(128 + SIGKILL);
}

}  // namespace cordon
