#pragma once

#include <sys/types.h>

#include <chrono>
#include <ostream>
#include <string>

namespace cordon::test {

struct User {
  uid_t uid;
  const char* name;
};
inline constexpr User kRoot{0, "root"};
inline constexpr User kUser{2001, "tester"};
inline constexpr User kOtherUser{2002, "other"};

struct Result {
  int status = -1;
  std::string out;
  std::string err;
};
std::ostream& operator<<(std::ostream& stream, const Result& result);

// In a child: becomes the user, in `home`/work, with a clean environment.
void enter_account(const User& user, const std::string& home);

// Runs a script in a session of its own. What it starts in the background may outlive it.
Result run_script(const std::string& script, const User& user, const std::string& home);

// After this, a script is killed.
// Only a hang takes this long.
inline std::chrono::seconds script_patience(240);

}  // namespace cordon::test
