#pragma once

#include "launch/secrets/issued_secrets.h"

namespace cordon {

// For each agent that the policy names: its OAuth log-in, the keys in its settings, and a cloud's credentials
// if it is set to use one.
void issue_agent_logins(const Issuing& issuing);

}  // namespace cordon
