#pragma once

#include "launch/secrets/issued_secrets.h"
#include "policy/load/secret_entry.h"

namespace cordon {

// Those of [[secrets]] and --secret.
void issue_listed_secrets(const Issuing& issuing);

// One whose place is a variable. False if it has no value.
bool issue_variable(const Issuing& issuing, const SecretEntry& entry, const Rule& rule);

}  // namespace cordon
