#include "oci/capabilities.h"

#include <fmt/core.h>
#include <sys/capability.h>

#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace cordon {

void refuse_strong_capability(const std::string& name) {
  // With SYS_PTRACE it could seize the runtime during an `exec`, while that still has every capability.
  constexpr std::string_view kHarmless =
      "CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP SETFCAP NET_BIND_SERVICE NET_BROADCAST "
      "NET_RAW SYS_CHROOT SYS_NICE SYS_RESOURCE MKNOD AUDIT_WRITE IPC_LOCK IPC_OWNER LEASE WAKE_ALARM "
      "BLOCK_SUSPEND";
  const std::string bare = replace_all(upper_case(name), "CAP_", "");
  if (has_word(kHarmless, bare)) return;
  throw Error(fmt::format("no policy can hold a process that has the capability {:.40}", bare),
              "Drop it, and do not make the container privileged.");
}

void refuse_strong_capabilities(uint64_t bits) {
  for (cap_value_t bit = 0; bits != 0; bit++, bits >>= 1) {
    if ((bits & 1) != 0)
      refuse_strong_capability(std::unique_ptr<char, decltype(&cap_free)>(cap_to_name(bit), cap_free).get());
  }
}

}  // namespace cordon
