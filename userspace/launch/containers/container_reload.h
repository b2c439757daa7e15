#pragma once

#include <string>
#include <vector>

namespace cordon {

// For root: gives each container today's policy and secrets. Gives a line for each that keeps older ones.
std::vector<std::string> reload_containers();

}  // namespace cordon
