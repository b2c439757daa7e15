#pragma once

#include <optional>
#include <string>

#include "policy/model/model.h"
#include "policy/resolve/context.h"
#include "policy/resolve/git_config.h"

namespace cordon {

// The text of a settings file that the launcher is to copy for a sandbox. Nothing if the user denies it, or
// if the way there leads through a link that could be planted, or into a denied place.
std::optional<std::string> read_users_settings(const std::string& path, const Policy& policy,
                                               const Context& context, size_t limit = kMaxSettingsBytes);

// The name and the value in a line of a .env file.
std::optional<std::pair<std::string, std::string>> assignment_in(std::string_view line);

}  // namespace cordon
