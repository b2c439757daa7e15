#pragma once

#include "base/fd.h"
#include "protocol/packed_rules.h"

namespace cordon {

// A proxy's user name and password go to the gateway in a memory file, and so does a run's vault. cordond
// gets the number of its descriptor, and passes it on with no right to read it.
struct RulesToSend {
  explicit RulesToSend(const std::vector<Rule>& whole, std::string_view vault = {});

  PackedRules rules;  // without log-ins
  Fd logins;          // empty if there are none
};

// In the gateway. `logins` is a descriptor for the path alone. Gives the vault, if the file has one.
std::string restore_proxy_logins(std::vector<Rule>& rules, int logins);

}  // namespace cordon
