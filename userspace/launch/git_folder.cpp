#include "launch/git_folder.h"

#include <algorithm>
#include <filesystem>

#include "base/paths.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/git_index_format.h"
#include "policy/resolve/git_changes.h"
#include "policy/resolve/project.h"

namespace cordon {
namespace {

using Hazards = std::vector<GitFolder::Hazard>;

void add_settings(Hazards& hazards, const std::string& file, const std::string& git_folder,
                  const std::string& tree) {
  if (!may_exist(file)) return;
  const std::optional<std::string> text = read_plain_file(file, kMaxSettingsBytes);
  const auto settings = text ? parse_whole_git_config(*text) : std::nullopt;
  if (!settings) return hazards.push_back({file, "a configuration that cannot be read", text.value_or("")});
  for (const GitSetting& setting : *settings) {
    std::error_code failure;
    const bool names_its_tree =
        setting.is("core", "worktree") &&
        (tree.empty() ||
         std::filesystem::equivalent(absolute_path(git_folder, setting.value.value_or("")), tree, failure));
    if (!is_inert(setting) && !names_its_tree)
      hazards.push_back({file, setting.section + "." + setting.key, format_git_config({setting})});
  }
}

void add_hooks(Hazards& hazards, const std::string& folder) try {
  if (!may_exist(folder)) return;
  std::vector<std::filesystem::path> hooks(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(hooks);
  for (const std::filesystem::path& hook : hooks) {
    if (hook.extension() == ".sample") continue;
    hazards.push_back({hook, "the hook " + hook.filename().string(),
                       read_plain_file(hook, kMaxSettingsBytes).value_or(random_hex(8))});
  }
} catch (const std::filesystem::filesystem_error&) {
  hazards.push_back({folder, "hooks that cannot be listed", random_hex(8)});
}

// False if a part cannot be listed.
bool add_repositories_beneath(std::vector<std::string>& paths, const std::string& tree,
                              const std::string& folder) try {
  if (!open_without_links(join_path(tree, folder), O_PATH | O_DIRECTORY)) return true;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(join_path(tree, folder))) {
    if (entry.path().filename() == ".git")
      paths.push_back(entry.path().parent_path().lexically_relative(tree));
  }
  return true;
} catch (const std::filesystem::filesystem_error&) {
  return false;
}

}  // namespace

std::optional<GitFolder> GitFolder::behind(const std::string& dot_git) {
  std::error_code failure;
  const std::string path = std::filesystem::is_directory(dot_git, failure)
                               ? std::filesystem::canonical(dot_git, failure).string()
                               : follow_git_pointer(dot_git, "gitdir: ");
  if (path.empty()) return std::nullopt;
  const std::string pointer = join_path(path, "commondir");
  const std::string common = may_exist(pointer) ? follow_git_pointer(pointer, "") : path;
  return common.empty() ? std::nullopt : std::optional(GitFolder(path, common));
}

Hazards GitFolder::hazards(const std::string& tree) const {
  Hazards hazards;
  add_settings(hazards, join_path(common_, "config"), path_, tree);
  add_settings(hazards, join_path(path_, "config.worktree"), path_, tree);
  add_hooks(hazards, join_path(common_, "hooks"));
  return hazards;
}

std::vector<std::string> GitFolder::values_of(std::string_view section, std::string_view key) const {
  std::vector<std::string> values;
  for (const GitSetting& setting :
       parse_git_config(read_plain_file(join_path(common_, "config"), kMaxSettingsBytes).value_or(""))) {
    if (setting.is(section, key) && !setting.subsection) values.push_back(setting.value.value_or(""));
  }
  return values;
}

std::optional<std::vector<std::string>> GitFolder::submodules(const std::string& tree) const {
  if (!may_exist(join_path(path_, "index"))) return std::vector<std::string>();
  const std::vector<std::string> formats = values_of("extensions", "objectformat");
  const size_t hash_bytes = !formats.empty() && formats.back() == "sha256" ? 32 : 20;
  const auto read = [&](const std::string& name, Entries wanted) {
    return links_in_git_index(read_plain_file(join_path(path_, name), kMaxIndexBytes).value_or(""),
                              hash_bytes, wanted);
  };
  std::optional<GitLinks> links = read("index", Entries::kSubmodules);
  if (!links || links->shared.size() > 1) return std::nullopt;
  if (!links->shared.empty()) {
    const bool lends_names = std::erase(links->submodules, "") + std::erase(links->folders, "") != 0;
    const auto shared = read(links->shared[0], lends_names ? Entries::kAll : Entries::kSubmodules);
    if (!shared) return std::nullopt;
    std::ranges::copy(shared->submodules, std::back_inserter(links->submodules));
    std::ranges::copy(shared->folders, std::back_inserter(links->folders));
  }
  for (const std::string& folder : links->folders) {
    if (!add_repositories_beneath(links->submodules, tree, folder)) return std::nullopt;
  }
  return std::move(links->submodules);
}

}  // namespace cordon
