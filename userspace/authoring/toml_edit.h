#pragma once

#include <string>

#include "policy/model/model.h"

namespace cordon {

// A policy's text with one more rule, and all else as it was. `name` is how errors refer to it.
std::string with_rule(const std::string& text, const std::string& name, Rule rule);

}  // namespace cordon
