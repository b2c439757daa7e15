#pragma once

#include <nlohmann/json_fwd.hpp>

namespace cordon {

// JSON Schemas, of draft 7, which editors know best.
nlohmann::ordered_json policy_schema();
nlohmann::ordered_json event_schema();

}  // namespace cordon
