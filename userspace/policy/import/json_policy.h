#pragma once

#include <string_view>

#include "policy/model/model.h"

namespace cordon {

// A policy with the keys of a policy file, as a program gives it. Its rules' origin is "policy".
Source read_json_policy(std::string_view text);

}  // namespace cordon
