#include "launch/job_control.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/error.h"

namespace cordon {
namespace {

bool is_for_child(const signalfd_siginfo& signal) {
  // The terminal signals the whole group, so the child has its own copy. Only a hang-up goes to the
  // session's leader alone, and a timer set before exec to the process that set it.
  if (signal.ssi_code == SI_KERNEL) {
    return signal.ssi_signo == SIGALRM ||
           (getsid(0) == getpid() && (signal.ssi_signo == SIGHUP || signal.ssi_signo == SIGCONT));
  }
  // Our own SIGPIPE comes as if we had sent it.
  return signal.ssi_code <= 0 && static_cast<pid_t>(signal.ssi_pid) != getpid();
}

void stop_like(const Process& child, int signal) {
  if (signal == SIGSTOP) {
    // With no terminal there is no shell to continue us, and whoever stopped the child may continue only it.
    if (!Fd(open("/dev/tty", O_RDONLY | O_CLOEXEC))) return;
    signal = SIGTSTP;
  }
  const std::lock_guard barrier(stop_barrier());
  // The stop is pending before the child is looked at again, so a SIGCONT at any moment cancels it.
  raise(signal);
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, signal);
  siginfo_t change{};
  waitid(P_PID, child.pid(), &change, WCONTINUED | WEXITED | WNOHANG | WNOWAIT);
  if (change.si_pid != 0) return;
  sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  sigprocmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace

std::mutex& stop_barrier() {
  static std::mutex barrier;
  return barrier;
}

JobControl::JobControl(bool relays) : relays_(relays) {
  sigset_t all;
  sigfillset(&all);
  checked(sigprocmask(SIG_BLOCK, &all, &original_mask_), "block signals");
  // With SIGCHLD ignored, the child's status would be thrown away.
  const struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &original_child_action_);
  signals_ = Fd(checked(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals"));
}

void JobControl::restore() const {
  sigaction(SIGCHLD, &original_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

std::optional<int> JobControl::relay(const Process& child) {
  for (signalfd_siginfo signal{}; read(fd(), &signal, sizeof(signal)) == sizeof(signal);) {
    was_stopped_ |= signal.ssi_signo == SIGCONT;
    if (relays_ && is_for_child(signal)) child.send_signal(static_cast<int>(signal.ssi_signo));
  }
  siginfo_t change{};
  checked(waitid(P_PID, child.pid(), &change, WEXITED | (relays_ ? WSTOPPED : 0) | WNOHANG),
          "wait for the command");
  if (change.si_pid == 0) return std::nullopt;
  if (change.si_code != CLD_STOPPED)
    return change.si_code == CLD_EXITED ? change.si_status : 128 + change.si_status;
  stop_like(child, change.si_status);
  return std::nullopt;
}

}  // namespace cordon
