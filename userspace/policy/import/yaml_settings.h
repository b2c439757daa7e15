#pragma once

#include <string>
#include <string_view>

#include "policy/import/json_settings.h"

namespace cordon {

// One YAML document. Throws for a key that is given twice.
JsonSetting parse_yaml_settings(std::string_view text, const std::string& name);

}  // namespace cordon
