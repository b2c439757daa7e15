#pragma once

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// Adds what the network rules take from resolv.conf and the caller's proxy variables.
void add_implied_network_rules(Policy& policy, const Context& context, size_t first_new = 0);

// Of those, the ones that let a gateway look names up, and that seal the files which it goes by.
std::vector<Rule> rules_for_resolver(const Context& context);

// Of those, only what `*` implies: for a policy that has no gateway of its own.
void add_name_server_rules(Policy& policy, const Context& context);

}  // namespace cordon
