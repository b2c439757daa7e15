#pragma once

#include "launch/secrets/issued_secrets.h"

namespace cordon {

// Makes the run's certificate authority, and has the usual clients trust it beside the roots that they know.
void issue_trust(const Issuing& issuing);

// Only the roots by which the gateway checks an https proxy.
void issue_roots(const Issuing& issuing);

}  // namespace cordon
