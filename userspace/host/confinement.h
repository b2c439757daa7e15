#pragma once

#include <sys/socket.h>

#include <cerrno>

#include "base/error.h"
#include "layout.h"

namespace cordon {

// Only the hooks can answer this, and only for a process that the slot's policy covers.
inline void require_confinement(uint32_t slot) {
  if (socket(AF_UNIX, SOCK_STREAM, static_cast<int>(CORDON_PROBE_PROTOCOL + slot)) >= 0 || errno != EACCES) {
    throw Error("the policy does not hold for the new process, so the command was not run",
                "Run `cordon doctor`.");
  }
}

}  // namespace cordon
