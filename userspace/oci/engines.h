#pragma once

#include <nlohmann/json.hpp>

#include "oci/invocation.h"
#include "protocol/event.h"

namespace cordon {

// What the engine knows of the container with this configuration, and the policy that it asks for.
Container identify_container(const Invocation& invocation, const std::string& bundle,
                             const nlohmann::json& spec);

}  // namespace cordon
