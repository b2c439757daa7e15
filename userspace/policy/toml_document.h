#pragma once

#include "policy/toml_library.h"

namespace cordon {

// Throws, with the line and the likely mend, unless it is TOML.
toml::table parse_toml(std::string_view text, const std::string& name);

}  // namespace cordon
