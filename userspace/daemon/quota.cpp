#include "daemon/quota.h"

#include <pwd.h>

#include <array>

namespace cordon {

Payer payer_for(uid_t user, bool is_confined) {
  constexpr auto kNameless = static_cast<uid_t>(-1);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found);
  return Payer{found != nullptr ? user : kNameless} << 1 | (is_confined ? 1 : 0);
}

}  // namespace cordon
