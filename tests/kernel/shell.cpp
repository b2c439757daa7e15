#include "shell.h"

#include <grp.h>
#include <sys/mman.h>

#include <csignal>

#include "base/error.h"
#include "base/io.h"
#include "base/process.h"

namespace cordon::test {
namespace {

// `await 'CONDITION'` waits for something that happens in the background. `fails COMMAND` stands for
// `! COMMAND`, which `set -e` ignores.
constexpr const char* kPrelude = R"sh(
fails() { ! "$@"; }
await() {
  tries=0
  until eval "$1"; do
    [ $((tries += 1)) -lt 600 ] || { echo "never true: $1" >&2; exit 99; }
    sleep 0.1
  done
}
)sh";

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "status " << result.status << "\n--- out\n" << result.out << "--- err\n" << result.err;
}

void enter_account(const User& user, const std::string& home) {
  clearenv();
  setenv("PATH", ("/opt/cordon:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/bin:" + home + "/outside").c_str(),
         1);
  setenv("HOME", home.c_str(), 1);
  setenv("USER", user.name, 1);
  setenv("TERM", "xterm", 1);
  for (int signal = 1; signal < NSIG; signal++) std::signal(signal, SIG_DFL);
  if (chdir((home + "/work").c_str()) != 0 || setgroups(0, nullptr) != 0 || setgid(user.uid) != 0 ||
      setuid(user.uid) != 0) {
    _exit(98);
  }
}

Result run_script(const std::string& script, const User& user, const std::string& home) {
  const Fd out(memfd_create("out", MFD_CLOEXEC));
  const Fd err(memfd_create("err", MFD_CLOEXEC));
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    setsid();
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(out.get(), STDOUT_FILENO);
    dup2(err.get(), STDERR_FILENO);
    // Several processes write to these at once.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) fcntl(stream, F_SETFL, O_APPEND);
    enter_account(user, home);
    execl("/bin/dash", "sh", "-c", (kPrelude + script).c_str(), nullptr);
    _exit(98);
  }
  if (!wait_for(Process::open(child).pidfd(), POLLIN, script_patience)) kill(-child, SIGKILL);
  const int status = wait_for_exit(child);
  return {status, reread(out.get(), "output"), reread(err.get(), "errors")};
}

}  // namespace cordon::test
