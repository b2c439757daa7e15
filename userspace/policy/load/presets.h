#pragma once

#include <span>
#include <string_view>

#include "policy/model/model.h"

namespace cordon {

// A file of policies/. The build has parsed it already, since that would be a tenth of a start.
struct Preset {
  // It holds sizes, since each pointer would be one more for the dynamic linker to set.
  struct Entry {
    RuleKind kind;
    uint16_t text;
    uint16_t origin;
    uint16_t reason;
  };

  std::string_view name;
  std::string_view text;
  std::string_view strings;  // of the entries, back to back
  std::span<const Entry> extends;
  std::span<const Entry> rules;

  [[nodiscard]] Source source() const;
};

std::span<const Preset> presets();

}  // namespace cordon
