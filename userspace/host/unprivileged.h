#pragma once

#include <sys/types.h>

namespace cordon {

// Root's gateways run as this user.
inline constexpr uid_t kNobody = 65534;

enum class Keep { kNothing, kReadingAnyFile };

// The first thing that a program started by cordond does. No process of that user can trace it afterwards.
void give_up_root(uid_t uid, gid_t gid, Keep kept = Keep::kNothing);

}  // namespace cordon
