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

namespace cordon {
namespace {

// None unless it is a folder that can be listed, with no symlink on the way.
std::vector<std::string> paths_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code failure;
  if (!open_without_links(folder, O_PATH | O_DIRECTORY)) return paths;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure))
    paths.push_back(entry->path());
  return paths;
}

class SubmoduleCheck {
 public:
  SubmoduleCheck(const Project& project, GitFolder own, time_t started)
      : project_(project), own_(std::move(own)), started_(started) {}

  std::string run() {
    for (trees_ = {{project_.top, own_}}; !trees_.empty();) {
      const auto [tree, folder] = trees_.back();
      trees_.pop_back();
      check_index(tree, folder);
    }
    check_modules(join_path(own_.path(), "modules"));
    return std::move(report_);
  }

 private:
  void check_index(const std::string& tree, const GitFolder& folder) {
    const auto submodules = folder.submodules(tree);
    // git enters each repository in turn, and so can reach one that no path from here can name.
    const auto is_too_deep = [&tree](const std::string& name) {
      return tree.size() + name.size() + 1 >= PATH_MAX;
    };
    if (!submodules || std::ranges::any_of(*submodules, is_too_deep)) return disarm_index(tree, folder);
    for (const std::string& name : *submodules) {
      // git does not follow a symlink to one either.
      if (!open_without_links(join_path(tree, name), O_PATH | O_DIRECTORY)) continue;
      const std::string dot_git = std::filesystem::path(tree + "/" + name + "/.git").lexically_normal();
      if (may_exist(dot_git) && seen_.insert(dot_git).second) check_submodule(dot_git);
    }
  }

  // One that no sandbox has touched may be in a form that a later git writes.
  void disarm_index(const std::string& tree, const GitFolder& folder) {
    const std::string index = join_path(folder.path(), "index");
    const auto has_changed = [this](const std::string& path) {
      struct stat status {};
      return path.find("index", path.rfind('/')) != std::string::npos && lstat(path.c_str(), &status) == 0 &&
             status.st_ctime >= started_;
    };
    if (!is_sandboxes(index) && !has_changed(index) &&
        std::ranges::none_of(paths_in(folder.path()), has_changed))
      return;
    // A sandbox must not be able to have a file renamed that is out of its own reach.
    if (path_beneath(index, own_.common()) || path_beneath(index, project_.top)) {
      set_aside(index, "cannot be checked for submodules", "Run `git reset` there to make a new one.");
    } else {
      set_aside(join_path(tree, ".git"), "leads to an index that cannot be checked", "Remove it.");
    }
  }

  void check_submodule(const std::string& dot_git) {
    const std::string tree = parent_path(dot_git);
    const std::optional<GitFolder> folder = GitFolder::behind(dot_git);
    if (!folder) {
      if (is_sandboxes(dot_git)) set_aside(dot_git, "leads to no repository", "Remove it.");
      return;
    }
    const bool is_protected = folder->common() == own_.common() || is_among_modules(folder->common());
    const bool is_chosen = is_sandboxes(folder->common()) || (!is_protected && is_sandboxes(dot_git));
    if (!disarm(dot_git, folder->hazards(tree), is_chosen)) trees_.emplace_back(tree, *folder);
  }

  // `git submodule update` would take one of these up again.
  void check_modules(const std::string& place) {
    for (const std::string& path : paths_in(place)) {
      if (path.find(kSuffix) != std::string::npos) continue;
      const auto folder = may_exist(join_path(path, "HEAD")) ? GitFolder::behind(path) : std::nullopt;
      if (!folder) {
        check_modules(path);  // A submodule's name can hold slashes.
      } else if (!disarm(path, folder->hazards(""), is_sandboxes(path))) {
        check_modules(join_path(path, "modules"));
      }
    }
  }

  [[nodiscard]] bool is_among_modules(const std::string& path) const {
    return path_beneath(path, join_path(own_.path(), "modules")).has_value();
  }

  // It may have moved one of the project's files into a folder that it made.
  [[nodiscard]] bool is_sandboxes(std::string path) const {
    for (; !path_beneath(project_.top, path) && !path_beneath(own_.path(), path); path = parent_path(path)) {
      if (is_made_by_sandbox(path)) return true;
    }
    return false;
  }

  bool disarm(const std::string& path, std::vector<GitFolder::Hazard> hazards, bool is_chosen) {
    std::erase_if(hazards, [is_chosen](const GitFolder::Hazard& hazard) {
      return !is_chosen && !is_made_by_sandbox(hazard.file);
    });
    if (hazards.empty()) return false;
    std::string content;
    for (const GitFolder::Hazard& hazard : hazards)
      content += fmt::format("{:?} {:?}\n", hazard.name, hazard.content);
    const std::string digest = hash_of_blob(32, content).substr(0, 32);
    if (std::ranges::count(own_.values_of("cordon", "accept"), digest) != 0) return false;
    set_aside(path, "is a submodule's, and git would obey what a sandbox put there: " + hazards[0].name,
              fmt::format("If you trust all of it, move it back and run `git config --add cordon.accept {}`.",
                          digest));
    return true;
  }

  void set_aside(const std::string& path, const std::string& why, const std::string& hint) {
    const std::string name = path.substr(path.rfind('/') + 1);
    const std::string new_name = name + kSuffix + random_hex(4);
    const Fd folder = open_without_links(parent_path(path), O_PATH | O_DIRECTORY);
    // The sandbox may have made its folder read-only.
    if (struct stat status{}; fstat(folder.get(), &status) == 0 && (status.st_mode & S_IWUSR) == 0)
      chmod(fmt::format("/proc/self/fd/{}", folder.get()).c_str(), status.st_mode | S_IWUSR);
    const std::string outcome =
        renameat(folder.get(), name.c_str(), folder.get(), new_name.c_str()) == 0
            ? fmt::format("It has been renamed to {}. {}", new_name, hint)
            : std::string("Do not run git there: ") + system_error("rename it").what();
    report_ += fmt::format("cordon: {}\n  {}\n", printable(path + " " + why), printable(outcome));
  }

  static constexpr const char* kSuffix = ".disarmed-";

  const Project& project_;
  const GitFolder own_;
  const time_t started_;
  std::vector<std::pair<std::string, GitFolder>> trees_;  // whose indexes are yet to be read
  std::set<std::string> seen_ = {join_path(project_.top, ".git")};
  std::string report_;
};

}  // namespace

std::string disarm_planted_submodules(const Project& project, time_t started) {
  const auto own =
      project.git_folders.empty() ? std::nullopt : GitFolder::behind(project.git_folders.front());
  return own ? SubmoduleCheck(project, *own, started).run() : "";
}

}  // namespace cordon
