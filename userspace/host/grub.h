#pragma once

#include <string>

namespace cordon {

// Adds a boot option through a drop-in and rebuilds GRUB's menu. Gives the drop-in's path.
std::string add_grub_option(const std::string& option);

}  // namespace cordon
