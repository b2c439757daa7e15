#pragma once

#include "oci/runtime.h"

namespace cordon {

// Gives the exit status, unless this process becomes the runtime.
int carry_out(Invocation invocation, const Runtime& runtime);

}  // namespace cordon
