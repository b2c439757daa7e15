#pragma once

#include <string>
#include <vector>

namespace cordon {

// Puts *** in place of well-known shapes of secret, also within a shell's script. The count of arguments
// stays.
std::vector<std::string> mask_secrets(std::vector<std::string> arguments);

}  // namespace cordon
