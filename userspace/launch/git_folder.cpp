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
  const std::optional<std::string> text = read_without_links(file, kMaxSettingsBytes);
  const auto settings = text ? parse_whole_git_config(*text) : std::nullopt;
  if (!settings) return hazards.push_back({file, "a configuration that cannot be read", random_hex(8)});
  for (const GitSetting& setting : *settings) {
    const bool names_its_tree =
        setting.is("core", "worktree") &&
        (tree.empty() || real_path_for_all(absolute_path(git_folder, setting.value.value_or(""))) == tree);
    if (!is_inert(setting) && !names_its_tree)
      hazards.push_back({file, setting.section + "." + setting.key, format_git_config({setting})});
  }
}

void add_hooks(Hazards& hazards, const std::string& folder) {
  constexpr size_t kMaxHooks = 100;
  if (!may_exist(folder)) return;
  std::vector<std::string> hooks = paths_in(folder);
  if (!open_without_links(folder, O_RDONLY | O_DIRECTORY) || hooks.size() > kMaxHooks)
    return hazards.push_back({folder, "hooks that cannot be listed", random_hex(8)});
  std::ranges::sort(hooks);
  for (const std::string& hook : hooks) {
    if (hook.ends_with(".sample")) continue;
    hazards.push_back({hook, "the hook " + hook.substr(folder.size() + 1),
                       read_without_links(hook, kMaxSettingsBytes).value_or(random_hex(8))});
  }
}

}  // namespace

std::optional<GitFolder> GitFolder::behind(const std::string& dot_git) {
  const auto follow = [](const std::string& pointer, std::string_view prefix) {
    return open_without_links(pointer, O_PATH) ? follow_git_pointer(pointer, prefix) : "";
  };
  std::error_code failure;
  std::string path = real_path_for_all(dot_git);
  if (!std::filesystem::is_directory(path, failure)) path = follow(dot_git, "gitdir: ");
  if (path.empty()) return std::nullopt;
  const std::string pointer = join_path(path, "commondir");
  const std::string common = may_exist(pointer) ? follow(pointer, "") : path;
  return common.empty() ? std::nullopt : std::optional(GitFolder(path, common));
}

std::string GitFolder::configured_tree() const {
  const std::vector<std::string> trees = values_of("core", "worktree");
  return trees.empty() ? "" : real_path_for_all(absolute_path(path_, trees.back()));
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
  // git heeds that setting only in this version.
  if (!formats.empty() && values_of("core", "repositoryformatversion") != std::vector<std::string>{"1"})
    return std::nullopt;
  const size_t hash_bytes = !formats.empty() && formats.back() == "sha256" ? 32 : 20;
  const auto read = [&](const std::string& name, Entries wanted) {
    return links_in_git_index(read_without_links(join_path(path_, name), kMaxIndexBytes).value_or(""),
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
    for (const std::string& found : working_trees_beneath(join_path(tree, folder)))
      links->submodules.push_back(found.substr(tree.size() + 1));
  }
  return std::move(links->submodules);
}

std::vector<std::string> paths_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code failure;
  if (!open_without_links(folder, O_PATH | O_DIRECTORY)) return paths;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure))
    paths.push_back(entry->path());
  return paths;
}

std::vector<std::string> working_trees_beneath(const std::string& folder) {
  std::vector<std::string> trees;
  for (std::vector<std::string> waiting = {folder}; !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (path.ends_with("/.git") || !open_without_links(path, O_PATH | O_DIRECTORY)) continue;
    if (may_exist(path + "/.git")) trees.push_back(path);
    std::ranges::move(paths_in(path), std::back_inserter(waiting));
  }
  return trees;
}

}  // namespace cordon
