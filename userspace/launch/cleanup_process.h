#pragma once

#include <string>

#include "host/cgroup.h"
#include "policy/resolve/project.h"

namespace cordon {

// A helper process that ends the sandbox, removes its private TMPDIR and checks its project's submodules when
// this object goes, or when this process dies by any means. It works whether or not cordond is there.
class CleanupProcess {
 public:
  // Creates `tmpdir`, unless that is empty.
  CleanupProcess(const KillSwitch& kill_switch, const std::string& tmpdir, const Project& project);
  CleanupProcess(const CleanupProcess&) = delete;
  CleanupProcess& operator=(const CleanupProcess&) = delete;
  ~CleanupProcess();

 private:
  Fd leash_;
  pid_t helper_ = -1;
};

}  // namespace cordon
