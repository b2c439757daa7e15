#pragma once

#include "oci/invocation.h"

namespace cordon {

// runc or crun.
class Runtime {
 public:
  // Throws if there is none.
  explicit Runtime(bool wants_crun);

  [[noreturn]] void become(const Invocation& invocation) const;
  // With all of this process's descriptors, or in silence. Gives its status.
  [[nodiscard]] int run(const Invocation& invocation, bool is_silent = false) const;
  // Another command for the same container.
  [[nodiscard]] static Invocation about_same(const Invocation& invocation, const char* command);

 private:
  std::string program_;
};

}  // namespace cordon
