#include "client/embedded_run.h"

#include <sys/wait.h>

#include <csignal>

#include "base/paths.h"
#include "base/text.h"
#include "policy/proxy.h"

namespace cordon {
namespace {

// One policy may start many commands, and each removes its private folder when it ends.
void renew_private_folder(Policy& policy, Context& context) {
  std::string& tmpdir = context.variables.at(kTmpdirVariable);
  const std::string old_name = tmpdir.substr(tmpdir.rfind('/') + 1);
  const std::string new_name = kTmpdirPrefix + random_hex(kTmpdirDigits / 2);
  tmpdir = join_path(parent_path(tmpdir), new_name);
  for (Rule& rule : policy.rules) rule.pattern = replace_all(std::move(rule.pattern), old_name, new_name);
}

// No handler of the calling program may run in a child.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_{};
};

void reset_signals() {
  for (int signal = 1; signal < NSIG; signal++) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

EmbeddedRun::EmbeddedRun(Policy policy, Context context, const std::vector<std::string>& command,
                         const std::string& name, const std::array<int, 3>& streams) {
  if (command.empty()) throw Error("no command was given");
  // Copies, so that moving one into place cannot close another.
  std::array<Fd, 3> copies;
  for (size_t stream = 0; stream < copies.size(); stream++) {
    copies.at(stream) = Fd(checked(fcntl(streams.at(stream), F_DUPFD_CLOEXEC, 3), "use descriptor",
                                   std::to_string(streams.at(stream))));
  }
  // Otherwise one of our own descriptors could take such a number, and be replaced in the child.
  const std::array<Fd, 3> placeholders = {open_file("/", O_PATH), open_file("/", O_PATH),
                                          open_file("/", O_PATH)};
  const Fd folder = open_file(context.folder, O_PATH | O_DIRECTORY);
  renew_private_folder(policy, context);
  add_proxy_addresses(policy);
  CommandEnvironment environment = prepare_environment(policy, context);
  environment.variables["PWD"] = context.folder;

  const SignalsHeld held;
  confined_.emplace(
      StartRequest{.name = name,
                   .command = command,
                   .folder = context.folder,
                   .rules = policy.rules,
                   .inherited = {0, 1, 2},
                   .setting = setting_of(context, {})},
      [&] {
        reset_signals();
        return exec_command(command, environment.variables);
      },
      [&] {
        checked(fchdir(folder.get()), "change to", context.folder);
        for (int stream = 0; stream < 3; stream++)
          checked(dup2(copies.at(stream).get(), stream), "set a stream up");
      });
  janitor_.emplace(confined_->kill_switch(), environment.tmpdir);
  make_folders(policy);
  confined_->release();
}

EmbeddedRun::~EmbeddedRun() try {
  if (status_) return;
  confined_->process().send_signal(SIGKILL);
  wait();
} catch (const std::exception&) {
  return;  // The janitor ends the tree.
}

void EmbeddedRun::keep(const Event& event) {
  constexpr size_t kMaxKept = 10000;
  if (events_.size() < kMaxKept) {
    events_.push_back(event);
  } else if (events_.back().op == kLostOp) {
    events_.back().count += event.count;
  } else {
    events_.push_back(lost_event(event, event.count));
  }
}

void EmbeddedRun::attend(Timeout timeout) {
  const auto handler = [this](const Event& event) { keep(event); };
  std::array<pollfd, 1> child = {{{confined_->process().pidfd(), POLLIN, 0}}};
  confined_->attend(child, timeout, handler);
  if (child[0].revents == 0) return;
  status_ = wait_for_exit(confined_->process().pid());
  misses_events_ = !confined_->finish(handler);
  if (confined_->has_timed_out()) status_ = kExitTimedOut;
  janitor_.reset();
}

std::optional<Event> EmbeddedRun::next_event(Timeout timeout) {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  for (Timeout left = timeout; events_.empty() && !status_;) {
    attend(left);
    if (!timeout) continue;
    left = *timeout - std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    if (*left <= milliseconds(0)) break;
  }
  if (events_.empty()) {
    if (std::exchange(misses_events_, false))
      throw Error("cordond stopped during the run; the policy held, but events are missing");
    return std::nullopt;
  }
  Event event = std::move(events_.front());
  events_.pop_front();
  return event;
}

int EmbeddedRun::wait() {
  while (!status_) attend(kForever);
  return *status_;
}

}  // namespace cordon
