#include "launch/planted_submodules.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/user_files.h"
#include "host/ownership.h"
#include "launch/git_folder.h"
#include "launch/git_index.h"
#include "policy/resolve/implied_rules.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

class SubmoduleCheck {
 public:
  SubmoduleCheck(const Project& project, GitFolder own, time_t started)
      : project_(project), own_(std::move(own)), started_(started) {}

  std::string run() {
    add_tree(project_.top, own_);
    add_other_worktrees();
    while (!trees_.empty()) {
      const auto [tree, folder] = std::move(trees_.back());
      trees_.pop_back();
      check_index(tree, folder);
    }
    // Last, so that a `.git` which leads to one is judged by it.
    for (const std::string& folder : git_folders_) check_modules(folder);
    return std::move(report_);
  }

 private:
  void add_tree(const std::string& tree, const GitFolder& folder) {
    seen_.insert(join_path(tree, ".git"));
    trees_.emplace_back(tree, folder);
    const std::string other =
        unless_failed([&] { return std::optional(folder.configured_tree()); }).value_or("");
    if (!other.empty() && other != tree) trees_.emplace_back(other, folder);
    // A module is searched with the folder around it.
    if (std::ranges::none_of(git_folders_, [&](const std::string& around) {
          return path_beneath(folder.path(), around + "/modules").has_value();
        }))
      git_folders_.insert(folder.path());
  }

  // The sandbox can write their indexes too.
  void add_other_worktrees() {
    git_folders_.insert(own_.common());
    std::vector<std::string> dot_gits = {own_.common()};
    for (const std::string& entry : paths_in(join_path(own_.common(), "worktrees"))) {
      if (!is_sandboxes(entry)) dot_gits.push_back(follow_git_pointer(join_path(entry, "gitdir"), ""));
    }
    for (const std::string& dot_git : dot_gits) {
      if (!dot_git.ends_with("/.git") || seen_.contains(dot_git) || is_sandboxes(dot_git)) continue;
      if (const auto folder = unless_failed([&] { return GitFolder::behind(dot_git); }))
        add_tree(parent_path(dot_git), *folder);
    }
  }

  void check_index(const std::string& tree, const GitFolder& folder) {
    const auto names = unless_failed([&] { return folder.submodules(tree); });
    // git enters each repository in turn, and so can reach one that no path from here can name.
    const auto is_too_deep = [&tree](const std::string& name) {
      return tree.size() + name.size() + 1 >= PATH_MAX;
    };
    std::vector<std::string> paths;
    if (names && std::ranges::none_of(*names, is_too_deep)) {
      for (const std::string& name : *names) paths.push_back(join_path(tree, name));
    } else if (disarm_index(tree, folder)) {
      // `git reset` would link them again.
      paths = working_trees_beneath(tree);
    }
    for (const std::string& path : paths) {
      // git does not follow a symlink to one either.
      if (!open_without_links(path, O_PATH | O_DIRECTORY)) continue;
      const std::string dot_git = fs::path(path + "/.git").lexically_normal();
      if (may_exist(dot_git) && seen_.insert(dot_git).second) check_repository(dot_git, parent_path(dot_git));
    }
  }

  // One that no sandbox has touched may be in a form that a later git writes.
  bool disarm_index(const std::string& tree, const GitFolder& folder) {
    const std::string index = join_path(folder.path(), "index");
    const auto has_changed = [this](const std::string& path) {
      struct stat status {};
      return path.find("index", path.rfind('/')) != std::string::npos && lstat(path.c_str(), &status) == 0 &&
             status.st_ctime >= started_;
    };
    if (const std::string dot_git = join_path(tree, ".git"); is_sandboxes(dot_git)) {
      set_aside(dot_git, "leads to an index that cannot be checked for submodules", "");
    } else if (is_sandboxes(index) || has_changed(index) ||
               std::ranges::any_of(paths_in(folder.path()), has_changed)) {
      set_aside(index, "cannot be checked for submodules", "`git reset` makes a new one.");
      return true;
    }
    return false;
  }

  // `git fetch` and `git submodule update` enter these with no working tree. A module's name can be any path.
  void check_modules(const std::string& git_folder) {
    for (std::vector<std::string> waiting = {join_path(git_folder, "modules")}; !waiting.empty();) {
      const std::string path = std::move(waiting.back());
      waiting.pop_back();
      std::error_code failure;
      const fs::file_type type = fs::symlink_status(path, failure).type();
      const bool is_hidden = type == fs::file_type::symlink ||
                             (type == fs::file_type::directory && access(path.c_str(), R_OK) != 0);
      if (is_hidden && is_sandboxes(path)) set_aside(path, "could hide a submodule", "", git_folder);
      const bool is_repository = type == fs::file_type::directory && may_exist(path + "/HEAD") &&
                                 (may_exist(path + "/objects") || may_exist(path + "/commondir"));
      if (type != fs::file_type::directory || (is_repository && !check_repository(path, "", git_folder)))
        continue;
      for (fs::directory_iterator entry(path, failure), end; !failure && entry != end;
           entry.increment(failure)) {
        if (std::error_code gone; entry->is_symlink(gone) || entry->is_directory(gone))
          waiting.push_back(entry->path());
      }
    }
  }

  // False if it has been set aside, which moves it to `place` if that is given.
  bool check_repository(const std::string& path, const std::string& tree, const std::string& place = "") {
    const auto folder = unless_failed([&] { return GitFolder::behind(path); });
    auto hazards =
        unless_failed([&] { return folder ? std::optional(folder->hazards(tree)) : std::nullopt; });
    // Then the user's own settings count too, since they can name a file in its working tree.
    const bool is_chosen =
        is_sandboxes(path) || (folder && (is_sandboxes(folder->path()) || is_sandboxes(folder->common())));
    if (!hazards) {
      if (is_chosen)
        set_aside(path, "is a submodule's, and leads to no repository that can be checked", "", place);
      return !is_chosen;
    }
    std::erase_if(*hazards,
                  [&](const auto& hazard) { return !is_chosen && !is_made_by_sandbox(hazard.file); });
    std::string content;
    for (const GitFolder::Hazard& hazard : *hazards)
      content += fmt::format("{:?} {:?}\n", hazard.name, hazard.content);
    const std::string digest = content.empty() ? "" : hash_of_blob(32, content).substr(0, 32);
    if (digest.empty() || std::ranges::count(own_.values_of("cordon", "accept"), digest) != 0) {
      if (!tree.empty()) add_tree(tree, *folder);
      return true;
    }
    set_aside(path, "is a submodule's that a sandbox has set up, and git would obey " + hazards->front().name,
              fmt::format("If you trust all of it, move it back and run `git config --add cordon.accept {}`.",
                          digest),
              place);
    return false;
  }

  // One file that cannot be read must not end the check of the others.
  template <typename Read>
  static std::invoke_result_t<Read> unless_failed(const Read& read) try {
    return read();
  } catch (const std::exception&) {
    return std::nullopt;
  }

  // It may have moved one of the project's files into a folder that it made, or where nothing is protected.
  [[nodiscard]] bool is_sandboxes(std::string path) const {
    for (; !path_beneath(project_.top, path) && !path_beneath(own_.path(), path); path = parent_path(path)) {
      const auto is_its_name = [&path](std::string_view pattern) {
        return path.ends_with(pattern.substr(pattern.rfind('/')));
      };
      if (is_made_by_sandbox(path) || std::ranges::any_of(kUnprotectedFolders, is_its_name)) return true;
    }
    return false;
  }

  void set_aside(const std::string& path, const std::string& why, const std::string& hint,
                 const std::string& place = "") {
    const std::string name = fs::path(path).filename();
    const std::string new_path =
        fmt::format("{}/{:.100}.disarmed-{}", place.empty() ? parent_path(path) : place, name, random_hex(4));
    const Fd from = open_without_links(parent_path(path), O_PATH | O_DIRECTORY);
    const Fd to = open_without_links(parent_path(new_path), O_PATH | O_DIRECTORY);
    const Fd moved = place.empty() ? Fd() : open_without_links(name, O_PATH | O_DIRECTORY, from.get());
    // The sandbox may have made them read-only.
    for (const int folder : {from.get(), to.get(), moved.get()}) {
      if (struct stat status{}; fstat(folder, &status) == 0 && (status.st_mode & S_IWUSR) == 0)
        chmod(fmt::format("/proc/self/fd/{}", folder).c_str(), status.st_mode | S_IWUSR);
    }
    const std::string outcome =
        renameat(from.get(), name.c_str(), to.get(), fs::path(new_path).filename().c_str()) == 0
            ? fmt::format("It is now {}. {}", new_path, hint)
            : std::string("Do not run git there: ") + system_error("rename it").what();
    report_ += fmt::format("cordon: {}\n  {}\n", printable(path + " " + why), printable(outcome));
  }

  const Project& project_;
  const GitFolder own_;
  const time_t started_;
  std::vector<std::pair<std::string, GitFolder>> trees_;  // whose indexes are yet to be read
  std::set<std::string> seen_;
  std::set<std::string> git_folders_;
  std::string report_;
};

}  // namespace

std::string disarm_planted_submodules(const Project& project, time_t started) {
  const auto own =
      project.git_folders.empty() ? std::nullopt : GitFolder::behind(project.git_folders.front());
  return own ? SubmoduleCheck(project, *own, started).run() : "";
}

}  // namespace cordon
