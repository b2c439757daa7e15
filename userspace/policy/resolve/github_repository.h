// Which repository on GitHub is a project's own. A sandbox may change where `origin` leads, so Cordon notes
// where it led before.
#pragma once

#include <string>
#include <string_view>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

inline constexpr const char* kGithubVariable = "CORDON_GITHUB_REPOSITORY";

// OWNER/NAME, or empty if the remote `origin` of this configuration is not on GitHub.
std::string github_origin_in(std::string_view git_config);
std::string github_origin_of(const Context& context);

// Its name stays when the repository is moved, and is the same for all of its worktrees.
std::string github_note_for(const std::string& git_folder, const std::string& home);

// The caller's variable, or else the project's origin. Throws if that is not the one that was noted.
std::string own_github_repository(const Context& context);
// A running sandbox keeps the one that it started with, unless the caller names another.
void keep_github_repository(const Policy& running, Context& context);

}  // namespace cordon
