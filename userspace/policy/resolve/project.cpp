#include "policy/resolve/project.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "base/io.h"
#include "base/names.h"
#include "base/symlinks.h"
#include "base/user_files.h"
#include "policy/resolve/git_config.h"

namespace cordon {
namespace {

// Anyone can write a `.git` file, so the repository must point back.
std::vector<std::string> folders_behind_pointer(const std::string& top) {
  const std::string pointer = join_path(top, ".git");
  const std::string entry = follow_git_pointer(pointer, "gitdir: ");
  if (entry.empty()) return {};
  // Only under such names do the presets protect their hooks.
  const std::string common = parent_path(parent_path(entry));
  if (parent_path(entry) == join_path(common, "worktrees") && common.ends_with(".git") &&
      follow_git_pointer(join_path(entry, "gitdir"), "") == pointer)
    return {entry, common};
  const size_t modules = entry.find("/.git/modules/");
  if (modules == std::string::npos || !path_beneath(top, entry.substr(0, modules))) return {};
  const auto points_back = [&](const GitSetting& setting) {
    std::error_code ignored;
    return setting.is("core", "worktree") &&
           std::filesystem::canonical(std::filesystem::path(entry) / setting.value.value_or(""), ignored) ==
               top;
  };
  const std::string config = read_plain_file(join_path(entry, "config"), kMaxSettingsBytes).value_or("");
  return std::ranges::any_of(parse_git_config(config), points_back) ? std::vector{entry}
                                                                    : std::vector<std::string>();
}

std::vector<std::string> git_folders_of(const std::string& top, const struct stat& dot_git, bool is_above) {
  struct stat around {};
  // Anyone could have put one in a shared folder, and git does not obey another user's.
  if (is_above &&
      (dot_git.st_uid != geteuid() || stat(top.c_str(), &around) != 0 || (around.st_mode & S_ISVTX) != 0))
    return {};
  if (!S_ISDIR(dot_git.st_mode)) return folders_behind_pointer(top);
  return {join_path(top, ".git")};
}

}  // namespace

Project find_project(const std::string& folder, const std::string& home) {
  Project project;
  const std::string real_home = resolve_links(home).back();
  bool seeks_policy = may_exist(join_path(configuration_folder(home), "projects"));
  bool seeks_repository = true;
  for (std::string above = folder;
       (seeks_policy || seeks_repository) && (above == folder || !path_beneath(real_home, above));
       above = parent_path(above)) {
    if (seeks_policy && may_exist(policy_path_for(above, home))) {
      project.policy_folder = above;
      seeks_policy = false;
    }
    // A sandbox can make an empty `.git` wherever it writes, and git passes over that too.
    if (struct stat dot_git{}; seeks_repository && lstat(join_path(above, ".git").c_str(), &dot_git) == 0 &&
                               (!S_ISDIR(dot_git.st_mode) || may_exist(join_path(above, ".git/config")))) {
      project.has_dot_git = true;
      project.git_folders = git_folders_of(above, dot_git, above != folder);
      if (!project.git_folders.empty()) project.top = above;
      seeks_repository = false;
    }
    if (above == "/") break;
  }
  if (project.top.empty()) project.top = project.policy_folder.empty() ? folder : project.policy_folder;
  return project;
}

std::string follow_git_pointer(const std::string& file, std::string_view prefix) {
  std::string line = read_plain_file(file, PATH_MAX).value_or("");
  // git takes all but the last line breaks for the path.
  line.resize(line.find_last_not_of("\r\n") + 1);
  if (line.size() <= prefix.size() || !line.starts_with(prefix) || line.find('\0') != std::string::npos)
    return {};
  return real_path_for_all(std::filesystem::path(file).parent_path() / line.substr(prefix.size()));
}

std::string configuration_folder(const std::string& home) { return join_path(home, ".config/cordon"); }

std::string policy_path_for(const std::string& folder, const std::string& home) {
  return join_path(join_path(join_path(configuration_folder(home), "projects"), folder), "policy.toml");
}

std::string user_state_folder(const std::string& home) { return join_path(home, ".local/state/cordon"); }

std::string projects_state_folder(const std::string& home) {
  return join_path(user_state_folder(home), "projects");
}

// The name goes into variables that tools split at blanks and colons. The hash is FNV-1a.
std::string state_folder_for(const std::string& project, const std::string& home) {
  constexpr size_t kLongestName = 24;
  uint64_t hash = 14695981039346656037U;
  for (const unsigned char byte : project) hash = (hash ^ byte) * 1099511628211U;
  std::string name = project.substr(project.rfind('/') + 1, kLongestName);
  std::ranges::replace_if(
      name, [](char byte) { return byte == '.' || !fits_in_layer_name(byte); }, '_');
  return fmt::format("{}/{}-{:016x}", projects_state_folder(home), name, hash);
}

}  // namespace cordon
