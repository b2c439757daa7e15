#pragma once

namespace cordon {

// Leaves only the system calls that serving takes: no new thread or program.
void restrict_gateway();

}  // namespace cordon
