// The text of resolv.conf, and what it adds to a policy that allows "*".
#include <algorithm>
#include <sstream>

#include "fuzz.h"
#include "policy/addresses.h"
#include "policy/implied_rules.h"

namespace cordon {

void fuzz(std::string_view input) {
  const Context context{.folder = "/cordon-test/app",
                        .homes = {"/cordon-test"},
                        .name_servers = read_name_servers(std::istringstream(std::string(input)))};
  Policy policy{{{.kind = RuleKind::kNetAllow, .pattern = "*"}}};
  add_implied_rules(policy, {}, context);
  for (const cordon_address_rule& entry : compile_addresses(policy)) {
    if (entry.rule == 1) continue;
    require(entry.first_port == 53 && entry.last_port == 53, "a name server opens only port 53");
    require(std::ranges::count(entry.mask, UINT32_MAX) == 4, "a name server is one address");
  }
}

}  // namespace cordon
