#include "oci/commands.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <gsl/util>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "oci/state_folder.h"
#include "oci/steps.h"

namespace cordon {
namespace {

int remove_container(const Invocation& invocation, const Runtime& runtime) {
  const int status = runtime.run(invocation);
  // One that failed to be created is unknown to the runtime.
  if (status == 0 || runtime.run(Runtime::about_same(invocation, "state"), true) != 0)
    StateFolder(invocation).remove();
  return status;
}

int attend(pid_t init, const sigset_t& signals) {
  for (;;) {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) != 0;) {
      checked(child, "wait for the container");
      if (child == init) return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    if (const int signal = sigwaitinfo(&signals, nullptr); signal > 0 && signal != SIGCHLD)
      kill(init, signal);
  }
}

// The runtime's own `run` leaves no moment between the root's being complete and the first instruction.
int run_in_two_steps(Invocation invocation, const Runtime& runtime) {
  const bool detaches = invocation.has("detach");
  const bool keeps = invocation.has("keep");
  invocation.command = "create";
  std::erase_if(invocation.options, [](const Invocation::Option& option) {
    return has_word("detach keep no-subreaper", option.name);
  });
  before_create(invocation, runtime);
  if (!detaches) checked(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), "adopt the container");
  sigset_t signals;
  sigemptyset(&signals);
  bool has_started = false;
  const auto clean_up = gsl::finally([&] {
    if (has_started && (detaches || keeps)) return;
    Invocation removal = Runtime::about_same(invocation, "delete");
    removal.options = {{"force"}};
    sigprocmask(SIG_UNBLOCK, &signals, nullptr);
    static_cast<void>(runtime.run(removal, true));
    StateFolder(invocation).remove();
  });
  if (const int status = runtime.run(invocation); status != 0) return status;
  const pid_t init = before_start(invocation);
  if (!detaches) sigfillset(&signals);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  if (const int status = runtime.run(Runtime::about_same(invocation, "start")); status != 0) return status;
  has_started = true;
  return detaches ? 0 : attend(init, signals);
}

}  // namespace

int carry_out(Invocation invocation, const Runtime& runtime) {
  const std::string& command = invocation.command;
  // These start no process in a container.
  if (command.empty() || invocation.has("help") ||
      has_word("state kill ps list events pause resume update checkpoint features spec help", command))
    runtime.become(invocation);
  if (command == "delete") return remove_container(invocation, runtime);
  if (command == "run") return run_in_two_steps(std::move(invocation), runtime);
  if (command == "create") {
    before_create(invocation, runtime);
  } else if (command == "start") {
    before_start(invocation);
  } else if (command == "exec") {
    before_exec(invocation);
  } else if (command == "restore") {
    throw Error("a restored container would go on with files and connections that no policy has judged",
                "Start it anew.");
  } else {
    throw Error(fmt::format("cordon-runc does not know the command {:.80}", command), "Upgrade Cordon.");
  }
  runtime.become(invocation);
}

}  // namespace cordon
