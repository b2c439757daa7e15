// git's configuration, less its secrets.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// The texts of files to be named `prefix` and their number. The first stands for the user's own
// configuration, and includes the others. None if git can read the originals.
std::vector<std::string> global_git_settings(const Policy& policy, const Context& context,
                                             const std::string& prefix);

// Of the repository whose git folder this is. Nothing if git could not open it without the original.
std::optional<std::string> repository_git_settings(std::string_view text, const std::string& git_folder);

// Lines that have git read `file` in that repository and in its linked worktrees.
std::string git_include_for(const std::string& git_folder, const std::string& file);

// By the variables that git reads last.
void add_git_setting(Environment& variables, const std::string& key, const std::string& value);

}  // namespace cordon
