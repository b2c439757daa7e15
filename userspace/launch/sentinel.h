#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <memory>

#include "base/fd.h"

namespace cordon {

// A child that only waits for this process to end. It shares our memory, since a fork would be a tenth of a
// start.
class Sentinel {
 public:
  // If this process dies while the object lives, the child writes to `cgroup_kill`, unless that is -1.
  explicit Sentinel(const char* name, int cgroup_kill = -1);
  Sentinel(const Sentinel&) = delete;
  Sentinel& operator=(const Sentinel&) = delete;
  ~Sentinel();

  void leave_process_group() const;

 private:
  struct Post {
    alignas(std::max_align_t) std::array<char, 16384> stack;
    const char* name;
    int leash;
    int cgroup_kill;
  };
  static int keep_watch(void* post);

  std::unique_ptr<Post> post_;
  Fd leash_;
  pid_t child_ = -1;
};

}  // namespace cordon
