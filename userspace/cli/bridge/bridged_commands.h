#pragma once

#include <string>
#include <vector>

namespace cordon {

// The packages start `cordon --bridge SOURCE run|exec|why|srt WORD...`.
inline constexpr const char* kBridgeFlag = "--bridge";

// `words` follow that flag. Gives the exit status.
int bridged_command(const std::vector<std::string>& words);

}  // namespace cordon
