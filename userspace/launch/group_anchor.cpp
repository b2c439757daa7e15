#include "launch/group_anchor.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/error.h"
#include "base/io.h"
#include "layout.h"

namespace cordon {

namespace {

// It shares its parent's memory, errno included, so it only makes calls that do not fail.
int lie_at_anchor(void* leash) {
  syscall(SYS_prctl, PR_SET_NAME, CORDON_ANCHOR_NAME, 0, 0, 0);
  const auto kept = reinterpret_cast<uintptr_t>(leash);
  if (kept > 0) syscall(SYS_close_range, 0, kept - 1, 0);
  syscall(SYS_close_range, kept + 1, ~0U, 0);
  char nothing = 0;
  return static_cast<int>(syscall(SYS_read, kept, &nothing, 1));
}

}  // namespace

GroupAnchor::GroupAnchor() {
  auto [ours, theirs] = make_socket_pair();
  alignas(std::max_align_t) static std::array<char, 16384> stack;
  child_ =
      checked(clone(lie_at_anchor, stack.end(), CLONE_VM | SIGCHLD, reinterpret_cast<void*>(theirs.get())),
              "start a helper");
  leash_ = std::move(ours);
  checked(setpgid(0, 0), "leave the caller's process group");
}

GroupAnchor::~GroupAnchor() {
  // Its exit from within the group would itself orphan that. Moving out first hangs nobody up.
  setpgid(child_, child_);
  kill(child_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

}  // namespace cordon
