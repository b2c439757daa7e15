// A policy's rules on the wire. As MessagePack values they would be a sixth of the cost of a start.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model.h"

namespace cordon {

std::string pack_rules(const std::vector<Rule>& rules);
// Takes them off the front of `bytes`. Nothing if it starts otherwise. Throws if they are malformed.
std::optional<std::vector<Rule>> take_packed_rules(std::string_view& bytes);

}  // namespace cordon
