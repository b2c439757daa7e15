#include "daemon/quota.h"

#include <pwd.h>

#include <array>

namespace cordon {

uid_t payer_for(uid_t user) {
  constexpr auto kNameless = static_cast<uid_t>(-1);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? user : kNameless;
}

}  // namespace cordon
