#pragma once

#include <chrono>
#include <string>

#include "base/fd.h"
#include "events/summary.h"

namespace cordon {

// Tells the user of a run's events: on standard error as they happen, in a file, and in a closing summary.
class Reporter {
 public:
  Reporter(bool quiet, Fd events_file, std::vector<std::string> removed_variables);

  void report(const Event& event, bool is_to_show);
  void warn(const std::string& message) const;
  void conclude(bool has_all_events) const;

 private:
  void write_to_file(const Event& event);
  [[nodiscard]] bool may_print_now();

  bool quiet_;

  Fd file_;
  std::string file_failure_;
  Summary summary_;
  std::chrono::steady_clock::time_point burst_start_;
  size_t lines_in_burst_ = 0;
};

}  // namespace cordon
