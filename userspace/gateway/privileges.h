#pragma once

#include <sys/types.h>

namespace cordon {

// Enters the launcher's network, and then becomes its user for good, or nobody in place of root.
void become_gateway_user(int network_namespace, uid_t uid, gid_t gid);

// Leaves only the system calls that serving takes: no new thread or program, and no unix socket.
void restrict_system_calls();

}  // namespace cordon
