#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "protocol/event.h"

namespace cordon {

// Pure ASCII, so that it is inert on a terminal too, and ended by a newline.
std::string json_line(const nlohmann::ordered_json& value);
std::string json_line(const Event& event);

nlohmann::ordered_json container_json(const Container& container);
nlohmann::ordered_json event_json(const Event& event);

}  // namespace cordon
