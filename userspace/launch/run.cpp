#include "launch/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/review.h"
#include "launch/cleanup_process.h"
#include "launch/command.h"
#include "launch/confined_process.h"
#include "launch/connection.h"
#include "launch/events_file.h"
#include "launch/job_control.h"
#include "launch/provisions.h"
#include "launch/reporter.h"
#include "launch/secrets/file_masks.h"
#include "launch/secrets/renewal_server.h"
#include "launch/terminal_guard.h"
#include "policy/model/proxy.h"
#include "policy/resolve/git_rules.h"
#include "policy/resolve/tools.h"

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
void let_go_of(const std::vector<int>& descriptors, bool keeps_errors) {
  const Fd nowhere(open("/", O_PATH | O_CLOEXEC));
  for (const int descriptor : descriptors) {
    if (descriptor != STDERR_FILENO || !keeps_errors) dup3(nowhere.get(), descriptor, O_CLOEXEC);
  }
}

int attend(ConfinedProcess& confined, JobControl& job, const RunOptions& options, Reporter& reporter,
           const ConfinedProcess::EventHandler& handler) {
  for (int input = options.input;;) {
    std::array<pollfd, 2> watched = {
        {{job.fd(), POLLIN, 0}, {confined.is_connected() ? input : -1, POLLIN, 0}}};
    confined.attend(watched, reporter.patience(), handler);
    reporter.print_due_lines();
    if (const auto status = watched[0].revents != 0 ? job.relay(confined.process()) : std::nullopt)
      return *status;
    if (watched[1].revents != 0 && !options.on_input(confined.id())) input = -1;
  }
}

Policy completed(Policy policy, const Context& context, const RunOptions& options, Fd& events_file,
                 IssuedSecrets& secrets) {
  // A descriptor that --keep-fd lacks must not cost the file its old events either.
  descriptors_to_pass(options.kept_descriptors);
  secrets = issue_secrets(policy, context);
  add_proxy_addresses(policy);
  show_command(policy, context, options.command.at(0));
  if (options.events_file.empty()) return policy;
  // The file keeps its old events if no run can start.
  connect_to_daemon();
  events_file = open_events_file(options.events_file, context.folder, policy);
  return policy;
}

}  // namespace

RunPlan::RunPlan(Policy loaded, const Context& context, const RunOptions& options)
    : policy(completed(std::move(loaded), context, options, events_file, secrets)) {}

Exited run_confined(RunPlan& plan, const Context& context, const RunOptions& options) {
  const Policy& policy = plan.policy;
  const std::vector<int> inherited = descriptors_to_pass(options.kept_descriptors);
  const IssuedSecrets& secrets = plan.secrets;
  const Provisions provisions(policy, context, secrets, options.variables);
  // The caller's shell may have put a real value there.
  std::vector<std::string> command = options.command;
  for (std::string& word : command) word = secrets.masked(std::move(word));
  RenewalServer renewals(secrets);
  Reporter reporter(options.quiet, std::move(plan.events_file), provisions.removed_variables());
  JobControl job(!options.is_embedded);
  const Fd environment = environment_file(provisions.variables());
  const TerminalGuard terminal;
  ConfinedProcess confined(
      {.name = options.name,
       .command = command,
       .folder = context.folder,
       .audit = options.audit || options.learns,
       .inherited = inherited,
       .learns = options.learns,
       .context = launch_context_of(context, options.policies),
       .environment = environment.get(),
       .asks = options.asks,
       .terminal = terminal_among_streams()},
      policy, provisions.screener(),
      [&] {
        job.restore();
        if (const std::string& path = provisions.search_path(); !path.empty())
          setenv("PATH", path.c_str(), 1);
        mount_masks(secrets.masks);
        return exec_command(command, provisions.variables());
      },
      secrets.folder.empty() && secrets.vault.roots.empty() ? "" : to_line(secrets.vault));
  const CleanupProcess cleanup(
      confined.kill_switch(), provisions.tmpdir(),
      protects_git(policy) && !options.audit && !options.learns ? context.project : Project());

  provisions.make_files();
  renewals.start();
  for (const std::vector<std::string>& warnings :
       {secrets.warnings, find_risky_rules(policy), find_missing_paths(policy, kPathsCheckedAtStart)}) {
    for (const std::string& warning : warnings) {
      reporter.warn(warning);
      options.on_warning(warning);
    }
  }
  const auto handler = [&](const Event& event) { reporter.report(event, options.on_event(event)); };

  confined.release();
  let_go_of(inherited, !options.is_embedded);
  std::optional<int> status;
  bool has_all_events = false;
  try {
    options.on_start(confined);
    status = attend(confined, job, options, reporter, handler);
    if (!secrets.vault.socket.empty()) {
      confined.kill_switch().press();
      renewals.stop();
    }
    has_all_events = confined.finish(handler);
    if (!options.has_own_terminal) terminal.reclaim(job.was_stopped());
    reporter.conclude(has_all_events, status == 128 + SIGKILL ? confined.ended_by() : "");
  } catch (const std::exception& error) {
    // The cleanup process ends the tree. 125 would claim that the command never ran.
    print_error("cordon", error);
  }
  return {confined.has_timed_out() ? kExitTimedOut : status.value_or(128 + SIGKILL), has_all_events};
}

}  // namespace cordon
