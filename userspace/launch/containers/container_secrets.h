// A container's secrets are read on the host, once for its stand-ins and again whenever its gateway needs
// them.
#pragma once

#include "launch/containers/container_state.h"

namespace cordon {

// In the container. Every runtime makes /dev anew, so nothing is left in the image's layer.
inline constexpr const char* kTrustFolder = "/dev/cordon";

// Gives the state its stand-ins and its certificate authority, if the policy needs any.
void issue_container_secrets(ContainerState& state, const Policy& policy);

struct FilledVault {
  std::string text;    // empty if the gateway needs none
  std::string digest;  // changes with the values, and tells nothing without the container's seed
};

// The stand-ins that the container has, with today's real values.
FilledVault fill_vault(const ContainerState& state, const Policy& policy);

// Eight digits of a SHA-256.
std::string short_digest(std::string_view text);

}  // namespace cordon
