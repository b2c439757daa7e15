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

}  // namespace cordon
