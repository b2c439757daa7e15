#pragma once

#include <string>
#include <vector>

#include "base/spawn.h"
#include "policy/model/addresses.h"

namespace cordon {

inline constexpr std::string_view kNoProxy = "none";

struct Proxy {
  bool speaks_socks = false;
  bool speaks_tls = false;
  std::string host;  // a name, or an address with no brackets
  uint16_t port = 0;
  std::string user;
  std::string password;
};

// Throws for a wrong rule, without showing its password.
Proxy parse_proxy(const Rule& rule);
bool is_proxy_rule(RuleKind kind);
bool has_tls_proxy(const Policy& policy);
// The rule as anyone but the gateway may see it.
Rule without_password(Rule rule);

// Reads a list in the form of $no_proxy, from `variable`'s pattern. As in curl, a name covers those beneath
// it. What is not understood stays behind the proxy.
void add_exemptions(std::vector<Rule>& added, const Rule& variable);

// For a policy that needs a gateway: the caller's proxy variables as rules, unless it names a proxy itself,
// and rules that keep those variables from the command.
std::vector<Rule> implied_proxy_rules(const Policy& policy, const Environment& variables);

// For a policy with a gateway: looks its proxies up, once, so that the kernel can guard their addresses from
// the first instruction.
void add_proxy_addresses(Policy& policy);

// Behind a proxy a name is not resolved here, and gets an address from 198.18.0.0/15 that stands for it.
inline constexpr uint32_t kStandInCount = 1 << 17;
Address stand_in_address(uint32_t number);
bool is_stand_in(const Address& address);

}  // namespace cordon
