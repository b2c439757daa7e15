#pragma once

#include "base/fd.h"

namespace cordon {

// Forks. The parent waits, and exits 0 once the child has called leave_terminal(), or else with its status.
Fd fork_to_background();

// Lets the waiting parent go, and sends the standard streams nowhere.
void leave_terminal(Fd parent);

}  // namespace cordon
