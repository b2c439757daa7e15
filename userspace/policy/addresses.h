#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "layout.h"
#include "policy/model.h"

namespace cordon {

// The kernel's form of one network rule; `localhost` and `*` need two entries. Throws for a wrong rule.
std::vector<cordon_address_rule> parse_address_rule(const Rule& rule);

// The whole policy's entries, in the order that the kernel searches them.
std::vector<cordon_address_rule> compile_addresses(const Policy& policy);

// One address and port, as `why connect` takes it.
cordon_endpoint parse_endpoint(std::string_view text);

// Written as a rule would be: "10.0.0.1:80", "udp://[::1]:53".
std::string format_endpoint(const cordon_endpoint& endpoint);

}  // namespace cordon
