#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/paths.h"
#include "policy/model.h"
#include "policy/resolver_files.h"

namespace cordon {

using Environment = std::map<std::string, std::string>;

inline constexpr const char* kTmpdirVariable = "CORDON_TMPDIR";
inline constexpr const char* kTmpdirPrefix = "cordon-";
inline constexpr size_t kTmpdirDigits = 10;
inline constexpr const char* kGitFolderVariable = "CORDON_GIT_DIR";
inline constexpr const char* kFolderVariable = "CORDON_WORKDIR";

// All that a policy's meaning takes from its caller.
struct Context {
  std::string folder;
  // What `~` means comes first. If HOME is not the account's home, that follows, and denials cover both.
  std::vector<std::string> homes;
  Environment variables;
  std::vector<std::string> own_programs;
  ResolverSettings resolver;

  // Set for a change to a running sandbox: whether a grant may follow this link to that path. It may throw.
  std::function<bool(const Rule&, const Link&, const std::string&)> may_follow;

  // Set for an administrator's policy: the paths for which a rule's leading names stand.
  std::function<std::vector<std::string>(const Rule&, const std::string&)> read_links;
  // The part of the guardrails that falls to a launcher.
  std::vector<Rule> launch_rules;
  // Set while one policy is loaded.
  LinkMemory* links = nullptr;

  static Context of_this_process(const std::string& folder = ".");
};

Environment current_environment();

// The main repository's git folder, if `folder` is in a linked worktree that the repository acknowledges.
std::string linked_git_folder(const std::string& folder);

}  // namespace cordon
