#pragma once

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// Adds what the network rules take from resolv.conf and the caller's proxy variables.
void add_implied_network_rules(Policy& policy, const Context& context, size_t first_new = 0);

}  // namespace cordon
