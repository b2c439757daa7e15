#pragma once

#include "git_guard/repository.h"

namespace cordon {

// What a command would do to working trees, by absolute paths.
struct Forecast {
  Words files;          // that it would write or remove
  Words empty_folders;  // that it would make a working tree of
};

// Empty for a command that changes no working tree, or only files that its user has named.
Forecast forecast(const Repository& repository, const std::string& command, const Words& arguments);

// Whether that could be anything else, or the command could be an alias for one where it is.
bool may_change_tree(const std::string& command);

}  // namespace cordon
