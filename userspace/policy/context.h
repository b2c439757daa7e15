#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/resolver_files.h"

namespace cordon {

using Environment = std::map<std::string, std::string>;

inline constexpr const char* kTmpdirVariable = "CORDON_TMPDIR";
inline constexpr const char* kTmpdirPrefix = "cordon-";
inline constexpr size_t kTmpdirDigits = 10;
inline constexpr const char* kGitFolderVariable = "CORDON_GIT_DIR";

// All that a policy's meaning takes from its caller.
struct Context {
  std::string folder;
  // What `~` means comes first. If HOME is not the account's home, that follows, and denials cover both.
  std::vector<std::string> homes;
  Environment variables;
  std::vector<std::string> own_programs;
  ResolverSettings resolver;

  static Context of_this_process();
};

Environment current_environment();

// The main repository's git folder, if `folder` is in a linked worktree that the repository acknowledges.
std::string linked_git_folder(const std::string& folder);

}  // namespace cordon
