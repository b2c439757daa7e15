#pragma once

#include <array>

#include "protocol/records.h"

namespace cordon {

// Between cordond and a gateway that it starts: Done once it has no privileges, GatewaySetup, Started once it
// is confined, and GatewayReady. For each later policy: GatewaySetup, Done once its addresses are admitted,
// and Done once the tables are switched, for which the gateway waits.

// A gateway starts as `cordon-gateway UID GID`, with these descriptors.
enum GatewayDescriptor {
  kGatewayChannel = 0,
  kGatewayLogins = 1,  // where it keeps the last that it was sent, for the next cordond to find
  kLauncherNetwork = 3,
  kLauncherRoot,
  kLauncherPidfd
};

// Comes with the descriptors of the proxies' log-ins, oldest first.
struct GatewaySetup {
  uint32_t mode = CORDON_ENFORCING;
  PackedRules rules;
  uint32_t revision = 0;
  std::vector<GuardrailRecord> guardrails;  // those with rules about hosts or requests
};
struct GatewayReady {
  std::array<std::array<uint16_t, 2>, 2> ports{};  // as in cordon_layer
};

}  // namespace cordon
