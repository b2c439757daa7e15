#pragma once

#include <string>
#include <string_view>

#include "policy/model/model.h"

namespace cordon {

// Whether its key takes one quoted text, and not a list.
inline bool is_one_text(RuleKind kind) { return kind == RuleKind::kProxy || kind == RuleKind::kCgroup; }

// Reads one policy's text. `name` is how errors and events refer to it.
Source read_toml_policy(std::string_view text, const std::string& name);

}  // namespace cordon
