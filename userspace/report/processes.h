#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/counts.h"

namespace cordon::reporting {

// One program that one process ran, in a tree of such.
struct Process {
  enum class Evidence { kExec, kActivity, kChild };
  static constexpr size_t kNone = SIZE_MAX;

  std::string sandbox;
  std::string sandbox_id;
  uint32_t pid = 0;
  uint32_t ppid = 0;
  int64_t time_us = 0;
  Evidence evidence = Evidence::kActivity;
  std::string exe;
  std::string parent_exe;
  std::string arguments;
  Counts counts;  // without its own exec
  // An index: of the parent process, or of the program that this process ran before. Links may form a cycle.
  size_t parent = kNone;
};

// Works out who started whom. No event tells of a fork or an exit, so a pid counts as reused when its
// parent changes.
class Processes {
 public:
  void add(const Event& event);

  [[nodiscard]] std::vector<Process> linked() const;
  [[nodiscard]] bool has_execs() const { return has_execs_; }
  // Events whose process there was no room for.
  [[nodiscard]] uint64_t left_out() const { return left_out_; }

 private:
  bool add_to_known(const Event& event, const std::string& sandbox_id, const std::string& exe);

  // By sandbox id, pid and time.
  std::multimap<std::tuple<std::string, uint32_t, int64_t>, Process> seen_;
  uint64_t left_out_ = 0;
  bool has_execs_ = false;
};

}  // namespace cordon::reporting
