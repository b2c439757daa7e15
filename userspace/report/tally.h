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
  struct Sums {
    Counts counts;
    Period period;
    uint32_t ops = 0;  // a bit for each cordon_op
    bool has_other_targets = false;
    bool has_other_programs = false;
  };
  struct Row : Sums {
    std::string subject;
    int importance = 0;  // outranks any count
    // These are of the earliest event, and shortened.
    std::string op;
    std::string target;
    std::string layer;
    std::string rule;
    std::string exe;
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
  // For the key in `key_`.
  Row& new_row(const std::string& subject, int importance);
  void forget_lesser_half();

  std::unordered_map<std::string, Row> rows_;
  // In a flood most rows are soon forgotten, and using their memory again is faster than allocating.
  std::vector<decltype(rows_)::node_type> spares_;
  std::string key_;
  size_t most_rows_;
  size_t bytes_ = 0;
  bool has_forgotten_ = false;
};

}  // namespace cordon::reporting
