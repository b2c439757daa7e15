// What cordon-runc does before the real runtime's commands of the same names. Each throws to stop that.
#pragma once

#include "oci/runtime.h"

namespace cordon {

// Chooses the policy, and gives the container its variables and the gateway's roots. It may add an option.
void before_create(Invocation& invocation, const Runtime& runtime);

// Puts it under the policy, now that its root is complete. Gives its first process's id.
pid_t before_start(const Invocation& invocation);

// It needs no cordond, so that probes go on while that is replaced.
void before_exec(const Invocation& invocation);

}  // namespace cordon
