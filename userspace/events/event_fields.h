// The one definition of an event's JSON, from which both the events and their schema are written.
#pragma once

#include <nlohmann/json.hpp>
#include <span>

#include "protocol/event.h"

namespace cordon {

struct EventField {
  // A name may be any bytes, so it has a twin in hex where it is not UTF-8.
  enum class Type : uint8_t { kText, kName, kTexts, kNumber, kFlag, kDecision, kContainer };
  enum class Presence : uint8_t { kAlways, kSometimes };

  const char* key;
  Type type;
  Presence presence;
  const char* meaning;
  // Null if this event lacks it.
  nlohmann::ordered_json (*value)(const Event&);
};

std::span<const EventField> event_fields();

inline constexpr std::array<std::pair<const char*, std::string Container::*>, 6> kContainerFields = {
    {{"id", &Container::id},
     {"name", &Container::name},
     {"image", &Container::image},
     {"pod", &Container::pod},
     {"namespace", &Container::pod_namespace},
     {"policy", &Container::policy}}};

}  // namespace cordon
