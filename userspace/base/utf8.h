#pragma once

#include <string_view>

namespace cordon {

bool is_utf8(std::string_view text);

}  // namespace cordon
