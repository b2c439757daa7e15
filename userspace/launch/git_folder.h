#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cordon {

// A repository's own folder, which a sandbox may have made in any shape. This only reads.
class GitFolder {
 public:
  // The one that a `.git` is or leads to. Nothing if it leads nowhere.
  static std::optional<GitFolder> behind(const std::string& dot_git);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Where its configuration and hooks are. For a linked worktree, that is the main repository's.
  [[nodiscard]] const std::string& common() const { return common_; }

  // Something that git would run or obey there.
  struct Hazard {
    std::string file;
    std::string name;  // of the hook or setting
    std::string content;
  };
  // `tree` is its working tree, if that is known.
  [[nodiscard]] std::vector<Hazard> hazards(const std::string& tree) const;

  // Where its configuration puts its working tree. Empty if it does not say.
  [[nodiscard]] std::string configured_tree() const;

  // The paths in `tree` at which its index has git look for other repositories. Nothing if that cannot be
  // told.
  [[nodiscard]] std::optional<std::vector<std::string>> submodules(const std::string& tree) const;

  // The values of a key that has no subsection.
  [[nodiscard]] std::vector<std::string> values_of(std::string_view section, std::string_view key) const;

 private:
  GitFolder(std::string path, std::string common) : path_(std::move(path)), common_(std::move(common)) {}

  std::string path_;
  std::string common_;
};

// None unless it is a folder that can be listed, with no symlink on the way.
std::vector<std::string> paths_in(const std::string& folder);
// Those at or beneath `folder` that have a `.git`, as far as they can be listed.
std::vector<std::string> working_trees_beneath(const std::string& folder);

}  // namespace cordon
