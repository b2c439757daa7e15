#pragma once

#include "base/untrusted_folder.h"
#include "launch/secrets/issued_secrets.h"
#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// For each agent that the policy names. Throws if there is no private state to keep its folder in.
void point_agents_at_own_folders(Environment& variables, const Policy& policy, const Context& context);

// Brings each one's view of the user's settings up to date.
void fill_agent_folders(const UntrustedFolder& state, const Policy& policy, const Context& context,
                        const IssuedSecrets& secrets);

}  // namespace cordon
