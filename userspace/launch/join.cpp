#include "launch/join.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <filesystem>
#include <gsl/util>

#include "base/paths.h"
#include "base/text.h"
#include "host/confinement.h"
#include "launch/command.h"
#include "launch/confined_process.h"
#include "launch/connection.h"
#include "launch/job_control.h"
#include "launch/privileges.h"
#include "launch/sentinel.h"
#include "launch/terminal_guard.h"
#include "launch/terminal_relay.h"

namespace cordon {
namespace {

Environment variables_of(const Joined& joined) {
  Environment variables = environment_of(joined.variables);
  for (const char* name : {"TERM", "COLORTERM"}) {
    variables.erase(name);
    if (const char* value = std::getenv(name)) variables[name] = value;
  }
  return variables;
}

int run_joining_child(Fd gate, const std::vector<std::string>& command, const TerminalRelay& relay,
                      const JobControl& signals) try {
  // Until it runs the command, its memory holds the caller's variables.
  checked(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "forbid tracing");
  drop_privileges();
  Channel parent(std::move(gate));
  parent.send(Done{});
  filter_system_calls();
  const std::optional<Message> message = parent.receive(kForever);
  if (!message) return kExitCordonFailed;
  const auto& joined = std::get<Joined>(*message);
  require_confinement(joined.slot);
  checked(setsid(), "start a session");
  const Fd master = relay.replace_terminal();
  parent.send(Done{}, master ? std::vector{master.get()} : std::vector<int>());
  checked(close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC), "close descriptors");

  Environment variables = variables_of(joined);
  std::error_code gone;
  std::string folder = std::filesystem::current_path(gone);
  if (!path_beneath(folder, joined.folder)) folder = joined.folder;
  checked(chdir(folder.c_str()), "change to", folder);
  variables["PWD"] = folder;
  if (const auto path = variables.find("PATH"); path != variables.end())
    setenv("PATH", path->second.c_str(), 1);
  signals.restore();
  return exec_command(command, variables);
} catch (const std::exception& error) {
  print_error("cordon", error);
  return kExitCordonFailed;
}

void end_all(const KillSwitch& kill_switch) try {
  kill_switch.press();
  static_cast<void>(kill_switch.wait_until_empty(kForever));
} catch (const Error& error) {
  print_error("cordon", error);
}

// The command has a session of its own, so it gets no signal from our terminal.
int attend_joined(const Process& child, TerminalRelay& relay, const JobControl& signals) {
  while (!child.has_ended()) {
    relay.copy_until({signals.fd(), child.pidfd()});
    for (signalfd_siginfo signal{}; read(signals.fd(), &signal, sizeof(signal)) == sizeof(signal);) {
      const auto number = static_cast<int>(signal.ssi_signo);
      if (number == SIGWINCH) relay.follow_size();
      if (std::ranges::count(std::array{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}, number) != 0)
        kill(-child.pid(), number);
    }
  }
  return wait_for_exit(child.pid());
}

}  // namespace

int run_joined(const std::string& sandbox, const std::vector<std::string>& command,
               const JoinOptions& options) {
  const JobControl signals(false);
  const TerminalGuard guard;
  TerminalRelay relay;
  auto [ours, theirs] = make_socket_pair();
  const pid_t pid = checked(fork(), "fork");
  if (pid == 0) {
    ours.reset();
    _exit(run_joining_child(std::move(theirs), command, relay, signals));
  }
  theirs.reset();
  const Process child = Process::open(pid);
  Channel gate(std::move(ours), Channel::Descriptors::kAccept);
  gate.expect<Done>(kForever);

  Channel daemon = connect_to_daemon();
  auto joined = ask<Joined>(
      daemon, JoinRequest{sandbox, child.pidfd(), command_for_log(command), terminal_among_streams()});
  std::vector<Fd> received = daemon.take_descriptors();
  const KillSwitch kill_switch{std::move(received.at(0)), std::move(received.at(1))};
  // Out of the job, so that a signal to the whole group leaves it to do its work.
  const Sentinel cleanup("cordon-cleanup", kill_switch.kill.get());
  cleanup.leave_process_group();
  const auto ending = gsl::finally([&kill_switch] { end_all(kill_switch); });
  constexpr size_t kMaxEnvironmentBytes = 8 << 20;
  joined.variables =
      split(read_all(open_file(fmt::format("/proc/self/fd/{}", received.at(2).get()), O_RDONLY).get(),
                     "the sandbox's environment", kMaxEnvironmentBytes),
            '\0');
  gate.send(joined);
  if (!gate.receive(kForever)) return wait_for_exit(pid);
  for (Fd& master : gate.take_descriptors()) relay.start(std::move(master));

  options.on_start(child);
  const int status = attend_joined(child, relay, signals);
  kill_switch.press();
  relay.finish();
  if (!options.has_own_terminal) guard.reclaim(true);
  return status;
}

}  // namespace cordon
