#pragma once

#include <seccomp.h>

#include <cerrno>
#include <initializer_list>
#include <memory>

#include "base/error.h"

namespace cordon {

inline void require_of_seccomp(int result) {
  errno = -result;
  checked(result, "make a system call filter");
}

// A list of the system calls that this process may make from now on. Any other fails with EPERM.
class SystemCallFilter {
 public:
  void allow(std::initializer_list<int> calls) {
    for (const int call : calls)
      require_of_seccomp(seccomp_rule_add_array(filter_.get(), SCMP_ACT_ALLOW, call, 0, nullptr));
  }
  void allow_if(int call, scmp_arg_cmp condition) {
    require_of_seccomp(seccomp_rule_add_array(filter_.get(), SCMP_ACT_ALLOW, call, 1, &condition));
  }
  // With one of these as its argument of that index.
  void allow_with(int call, unsigned argument, std::initializer_list<scmp_datum_t> values) {
    for (const scmp_datum_t value : values) allow_if(call, {argument, SCMP_CMP_EQ, value, 0});
  }
  void install() {
#ifdef CORDON_SANITIZED  // whose runtime makes these
    allow({SCMP_SYS(pipe), SCMP_SYS(pipe2), SCMP_SYS(sigaltstack), SCMP_SYS(gettid), SCMP_SYS(sched_yield),
           SCMP_SYS(getrlimit), SCMP_SYS(prlimit64), SCMP_SYS(mprotect)});
#endif
    require_of_seccomp(seccomp_load(filter_.get()));
  }

 private:
  std::unique_ptr<void, decltype(&seccomp_release)> filter_{seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                            seccomp_release};
};

}  // namespace cordon
