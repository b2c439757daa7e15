#pragma once

#include <ctime>
#include <string>

#include "policy/resolve/project.h"

namespace cordon {

// A sandbox may give a repository of its own any hook or setting. If it also enters that repository in the
// project's index, a mere `git status` in the project would run them. This renames the `.git` of each such
// submodule, once the sandbox has ended. It gives what to tell the user.
std::string disarm_planted_submodules(const Project& project, time_t started);

}  // namespace cordon
