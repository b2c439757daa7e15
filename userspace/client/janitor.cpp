#include "client/janitor.h"

#include <dirent.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "client/group_anchor.h"

namespace cordon {
namespace {

using Listing = std::unique_ptr<DIR, int (*)(DIR*)>;

// Opens a folder for emptying, even one that was left read-only, as Go's module cache is.
Listing open_for_removal(int parent, const char* name) {
  open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  if (parent != AT_FDCWD) how.resolve |= RESOLVE_NO_XDEV;
  const Fd folder(static_cast<int>(syscall(SYS_openat2, parent, name, &how, sizeof(how))));
  if (!folder) return {nullptr, closedir};
  const std::string handle = fmt::format("/proc/self/fd/{}", folder.get());
  if (access(handle.c_str(), R_OK | W_OK | X_OK) != 0) chmod(handle.c_str(), S_IRWXU);
  return {opendir(handle.c_str()), closedir};
}

// Unlinks what it can, and gives the names of the folders that are not yet empty.
std::vector<std::string> unlink_entries(DIR* folder) {
  std::vector<std::string> left;
  rewinddir(folder);
  while (const dirent* entry = readdir(folder)) {
    const std::string name = static_cast<const char*>(entry->d_name);
    if (name != "." && name != ".." && unlinkat(dirfd(folder), name.c_str(), 0) != 0 &&
        unlinkat(dirfd(folder), name.c_str(), AT_REMOVEDIR) != 0) {
      left.push_back(name);
    }
  }
  return left;
}

void keep_only(std::vector<int> descriptors) {
  std::ranges::sort(descriptors);
  unsigned first = 0;
  for (const int descriptor : descriptors) {
    if (static_cast<unsigned>(descriptor) > first) close_range(first, descriptor - 1, 0);
    first = descriptor + 1;
  }
  close_range(first, ~0U, 0);
}

[[noreturn]] void wait_and_clean(int leash, const KillSwitch& kill_switch, const std::string& tmpdir) {
  try {
    // With a terminal, an anchor would let Ctrl-Z stop a job that no shell is there to continue.
    const bool has_terminal = static_cast<bool>(Fd(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    prctl(PR_SET_NAME, "cordon-janitor", 0, 0, 0);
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
    if (kill_switch.wait_until_empty(kForever) && failure == 0 && !tmpdir.empty())
      remove_untrusted_tree(tmpdir);
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

void remove_untrusted_tree(const std::string& path) {
  // Deeper folders are moved to the top, so that no depth runs out of descriptors.
  constexpr size_t kMaxOpenLevels = 64;
  struct Level {
    Listing folder;
    std::vector<std::string> left;
  };
  if (rmdir(path.c_str()) == 0) return;
  std::vector<Level> levels;
  const auto descend = [&levels](int parent, const char* name) {
    Listing folder = open_for_removal(parent, name);
    if (!folder) return;
    std::vector<std::string> left = unlink_entries(folder.get());
    levels.push_back({std::move(folder), std::move(left)});
  };
  descend(AT_FDCWD, path.c_str());
  while (!levels.empty()) {
    const int folder = dirfd(levels.back().folder.get());
    if (levels.back().left.empty()) {
      unlink_entries(levels.back().folder.get());
      levels.pop_back();
      continue;
    }
    const std::string name = std::move(levels.back().left.back());
    levels.back().left.pop_back();
    if (levels.size() < kMaxOpenLevels) {
      descend(folder, name.c_str());
    } else if (const std::string moved = random_hex(8);
               open_for_removal(folder, name.c_str()) &&
               renameat(folder, name.c_str(), dirfd(levels.front().folder.get()), moved.c_str()) == 0) {
      levels.front().left.push_back(moved);
    }
  }
  rmdir(path.c_str());
}

Janitor::Janitor(const KillSwitch& kill_switch, const std::string& tmpdir) {
  auto [ours, theirs] = make_socket_pair();
  helper_ = checked(fork(), "fork");
  if (helper_ == 0) wait_and_clean(theirs.get(), kill_switch, tmpdir);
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

Janitor::~Janitor() {
  // Closing would not do if the calling program has forked.
  shutdown(leash_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(helper_, nullptr, 0));
}

}  // namespace cordon
