#include "launch/sentinel.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/io.h"

namespace cordon {

// It shares errno too, so while its parent lives it only makes calls that do not fail.
int Sentinel::keep_watch(void* post) {
  const Post& given = *static_cast<const Post*>(post);
  syscall(SYS_prctl, PR_SET_NAME, given.name, 0, 0, 0);
  int first = 0;
  for (const int kept :
       {std::min(given.leash, given.cgroup_kill), std::max(given.leash, given.cgroup_kill)}) {
    if (kept > first) syscall(SYS_close_range, first, kept - 1, 0);
    first = kept + 1;
  }
  syscall(SYS_close_range, first, ~0U, 0);
  char nothing = 0;
  syscall(SYS_read, given.leash, &nothing, 1);
  if (given.cgroup_kill >= 0) syscall(SYS_write, given.cgroup_kill, "1", 1);
  return 0;
}

Sentinel::Sentinel(const char* name, int cgroup_kill) : post_(std::make_unique_for_overwrite<Post>()) {
  auto [ours, theirs] = make_socket_pair();
  post_->name = name;
  post_->leash = theirs.get();
  post_->cgroup_kill = cgroup_kill;
  child_ = checked(clone(keep_watch, post_->stack.end(), CLONE_VM | SIGCHLD, post_.get()), "start a helper");
  leash_ = std::move(ours);
}

Sentinel::~Sentinel() {
  kill(child_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

void Sentinel::leave_process_group() const { setpgid(child_, child_); }

}  // namespace cordon
