#pragma once

#include <map>
#include <string>

#include "report/counts.h"

namespace cordon::reporting {

// Counts in equal slices of time, which widen as the period grows. The order of events does not matter.
class Timeline {
 public:
  void add(const Event& event);

  [[nodiscard]] const Period& period() const { return period_; }
  // A chart for each kind of count, each to its own scale, so that a few refusals show beside much activity.
  [[nodiscard]] std::string html() const;

 private:
  struct Slice {
    Counts counts;
    bool has_gap = false;
  };

  [[nodiscard]] int64_t slice_count() const;
  void widen();
  [[nodiscard]] std::string lane(std::string_view style, std::string_view label,
                                 uint64_t Counts::*kind) const;

  Period period_;
  int64_t width_us_ = 1000;
  std::map<int64_t, Slice> slices_;  // by time / width
};

}  // namespace cordon::reporting
