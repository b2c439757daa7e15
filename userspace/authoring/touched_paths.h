#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/resolve/context.h"

namespace cordon {

// Folds the paths that a command used into a few grants. Each falls under a floor: a folder such as home or
// /opt that holds unrelated things. What lies under one name in a floor becomes one grant.
class TouchedPaths {
 public:
  enum class Use { kRead, kChange, kMake, kRemove };
  struct Grant {
    std::string pattern;  // an absolute glob
    bool writes = false;
    bool is_wide = false;  // it covers a whole floor, other than the working directory
  };

  explicit TouchedPaths(const Context& context);

  static TouchedPaths of_container();
  [[nodiscard]] bool are_a_containers() const { return are_a_containers_; }

  void add(const std::string& path, Use use);
  [[nodiscard]] bool was_made(const std::string& path) const {
    return made_.contains(std::hash<std::string>()(path));
  }

  // Call it once the command has ended: what it made and has gone again was temporary.
  [[nodiscard]] std::vector<Grant> grants() const;

 private:
  [[nodiscard]] std::string entry_of_floor(const std::string& path) const;
  [[nodiscard]] bool is_there(const std::string& path) const;
  [[nodiscard]] bool is_temporary(const std::string& path) const;
  [[nodiscard]] Grant grant_for(const std::string& entry, std::string common, bool writes) const;
  [[nodiscard]] std::string temporary_glob(const std::string& entry) const;

  std::set<std::string> floors_;
  std::string workspace_;  // empty if the working directory is a floor anyway
  // By the entry of a floor: the deepest path that covers all uses beneath it.
  std::map<std::string, std::string> read_;
  std::map<std::string, std::string> written_;
  std::set<size_t> made_;
  std::set<size_t> removed_;  // and not made again
  bool are_a_containers_ = false;
};

}  // namespace cordon
