#pragma once

#include <span>
#include <string_view>

namespace cordon {

struct Preset {
  std::string_view name;
  std::string_view text;
};

// The files in policies/, built in.
std::span<const Preset> presets();

}  // namespace cordon
