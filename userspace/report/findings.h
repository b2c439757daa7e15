#pragma once

#include <set>
#include <string>

#include "report/processes.h"
#include "report/sandboxes.h"
#include "report/tally.h"
#include "report/timeline.h"

namespace cordon::reporting {

// The importance of a written file that programs outside the sandbox may run or obey.
inline constexpr int kProtectedFile = 1;

// All that the page tells, gathered in bounded memory.
struct Findings {
  void add(const Event& event);

  Counts counts;
  uint64_t execs = 0;
  uint64_t gaps = 0;
  uint64_t truncated = 0;
  std::set<std::string> machines;  // one more than kMostMachines at most
  static constexpr size_t kMostMachines = 5;

  Timeline timeline;
  Sandboxes sandboxes;
  Processes processes;

  Tally warnings;
  Tally milestones;
  Tally refused;
  Tally audited;
  Tally routine;
  Tally limits;
  Tally refused_hosts;
  // These hold what went through, so audit-only decisions too.
  Tally hosts;
  Tally requests;
  Tally sockets;
  Tally written{10'000};
  Tally read;

 private:
  void add_notice(const Event& event);
  void add_refusal(const Event& event);
  void add_activity(const Event& event);
};

}  // namespace cordon::reporting
