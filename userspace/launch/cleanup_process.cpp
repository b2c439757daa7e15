#include "launch/cleanup_process.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/untrusted_folder.h"
#include "launch/group_anchor.h"
#include "launch/planted_submodules.h"

namespace cordon {
namespace {

void keep_only(std::vector<int> descriptors) {
  std::ranges::sort(descriptors);
  unsigned first = 0;
  for (const int descriptor : descriptors) {
    if (static_cast<unsigned>(descriptor) > first) close_range(first, descriptor - 1, 0);
    first = descriptor + 1;
  }
  close_range(first, ~0U, 0);
}

[[noreturn]] void wait_and_clean(int leash, const KillSwitch& kill_switch, const std::string& tmpdir,
                                 const Project& project) {
  const time_t started = std::time(nullptr);
  std::string report;
  try {
    // With a terminal, an anchor would let Ctrl-Z stop a job that no shell is there to continue.
    const bool has_terminal = static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    prctl(PR_SET_NAME, "cordon-cleanup", 0, 0, 0);
    keep_only({leash, kill_switch.kill.get(), kill_switch.events.get()});
    // Either way it is out of the job, so that a signal to the whole group leaves it to do its work.
    std::optional<GroupAnchor> anchor;
    if (has_terminal) {
      setsid();
    } else {
      anchor.emplace();
    }
    const int failure = tmpdir.empty() || mkdir(tmpdir.c_str(), S_IRWXU) == 0 ? 0 : errno;
    send(leash, &failure, sizeof(failure), MSG_NOSIGNAL);
    wait_for(leash, POLLIN, kForever);
    kill_switch.press();
    if (!kill_switch.wait_until_empty(kForever) || failure != 0) _exit(0);
    // After that, a submodule that led into it leads nowhere.
    try {
      if (!tmpdir.empty()) remove_untrusted_tree(tmpdir);
    } catch (const std::exception& error) {
      report = fmt::format("cordon: {}\n", printable(error.what()));
    }
    report += disarm_planted_submodules(project, started);
  } catch (const std::exception& error) {
    report += fmt::format("cordon: the clean-up after the run failed: {}\n", printable(error.what()));
  }
  send(leash, report.data(), report.size(), MSG_NOSIGNAL);
  _exit(0);
}

}  // namespace

CleanupProcess::CleanupProcess(const KillSwitch& kill_switch, const std::string& tmpdir,
                               const Project& project) {
  auto [ours, theirs] = make_socket_pair();
  helper_ = checked(fork(), "fork");
  if (helper_ == 0) wait_and_clean(theirs.get(), kill_switch, tmpdir, project);
  theirs.reset();
  leash_ = std::move(ours);
  int failure = ECHILD;
  TEMP_FAILURE_RETRY(recv(leash_.get(), &failure, sizeof(failure), MSG_WAITALL));
  if (failure == 0) return;
  leash_.reset();
  waitpid(helper_, nullptr, 0);
  errno = failure;
  throw Error(system_error("create the private folder", tmpdir).what(),
              "Set TMPDIR to a folder that you can write to.");
}

CleanupProcess::~CleanupProcess() {
  shutdown(leash_.get(), SHUT_WR);
  std::array<char, 4096> report{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(leash_.get(), report.data(), report.size()))) > 0;)
    std::fwrite(report.data(), 1, size, stderr);
  TEMP_FAILURE_RETRY(waitpid(helper_, nullptr, 0));
}

}  // namespace cordon
