#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/spawn.h"
#include "base/symlinks.h"
#include "policy/model/model.h"
#include "policy/resolve/project.h"
#include "policy/resolve/resolver_files.h"

namespace cordon {

inline constexpr const char* kTmpdirVariable = "CORDON_TMPDIR";
inline constexpr const char* kTmpdirPrefix = "cordon-";
inline constexpr size_t kTmpdirDigits = 10;
inline constexpr const char* kGitFolderVariable = "CORDON_GIT_DIR";
inline constexpr const char* kFolderVariable = "CORDON_WORKDIR";
inline constexpr const char* kProjectVariable = "CORDON_PROJECT";
// A command gets these two, for the runs that it starts.
inline constexpr const char* kStateVariable = "CORDON_STATE";
inline constexpr const char* kSettingsVariable = "CORDON_SETTINGS";

// All that a policy's meaning takes from its caller.
struct Context {
  std::string folder;
  // What `~` means comes first. If HOME is not the account's home, that follows, and denials cover both.
  std::vector<std::string> homes;
  Environment variables;
  std::vector<std::string> own_programs;
  std::string git_guard;  // empty if it is not installed
  ResolverSettings resolver;
  ResolverPaths resolver_paths;  // set for a container, which could move the files later
  std::string root;              // where the / of a container or an attachment is found; empty for ours
  std::string real_home;         // the first, free of symlinks
  Project project;
  bool is_confined = false;
  // False in a sandbox, which uses the state of the run around it, and where home is not the user's to write.
  bool keeps_state = false;
  // Patterns for all that sandboxes have been allowed to write.
  std::vector<std::string> writable_places;

  // Set for a change to a running sandbox: whether a grant may follow this link to that path. It may throw.
  std::function<bool(const Rule&, const Link&, const std::string&)> may_follow;

  // Set for an administrator's policy: the paths for which a rule's leading names stand.
  std::function<std::vector<std::string>(const Rule&, const std::string&)> read_links;
  // The part of the guardrails that falls to a launcher.
  std::vector<Rule> launch_rules;
  // If set, a policy's file is read only once, and its text kept here by its path.
  std::map<std::string, std::string>* policy_texts = nullptr;
  // Set while one policy is loaded.
  LinkMemory* links = nullptr;
  std::vector<std::string> linked_settings;  // the symlinks among the dotfiles in home and in ~/.config
  std::vector<std::string> project_links;    // those at the top of the project and of the working directory
  std::vector<Link>* followed_links = nullptr;

  // Empty if it is not set.
  [[nodiscard]] const std::string& variable(const std::string& name) const;
  // A path that starts with `~`, or with a variable as in "$CARGO_HOME/bin". An unset one has its usual
  // value, and with none the result is empty.
  [[nodiscard]] std::string expand(std::string_view path) const;
  // Whether no tool can be meant by this folder, since it holds much else: home, ~/.config or /mnt.
  [[nodiscard]] bool is_too_wide(const std::string& path) const;
  // Makes this the working directory, and finds its project.
  void enter(const std::string& real_folder);

  static Context of_this_process(const std::string& folder = ".");
};

}  // namespace cordon
