#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "report/counts.h"

namespace cordon::reporting {

// Counts events by subject in bounded memory. When full it forgets the lesser half of its rows, so a
// subject that matters is found even if it first comes after a flood.
class Tally {
 public:
  struct Row {
    std::string subject;
    Counts counts;
    Period period;
    int importance = 0;  // outranks any count
    uint32_t ops = 0;    // a bit for each cordon_op
    // These are of the earliest event, and shortened.
    std::string op;
    std::string target;
    std::string layer;
    std::string rule;
    std::string exe;
    bool has_other_targets = false;
    bool has_other_programs = false;
  };

  // A table that fits the processor's cache takes a flood much faster.
  explicit Tally(size_t most_rows = 1000) : most_rows_(most_rows) {}

  // Events with the same subject and variant share a row.
  void add(const Event& event, const std::string& subject, std::string_view variant = "", int importance = 0);

  // The most important first, then the most frequent, then the earliest.
  [[nodiscard]] std::vector<const Row*> ranked() const;
  [[nodiscard]] size_t size() const { return rows_.size(); }
  // If so, rows are missing and counts may be too low.
  [[nodiscard]] bool has_forgotten() const { return has_forgotten_; }

 private:
  void forget_lesser_half();

  std::unordered_map<std::string, Row> rows_;
  size_t most_rows_;
  size_t bytes_ = 0;
  bool has_forgotten_ = false;
};

}  // namespace cordon::reporting
