#pragma once

#include <string>
#include <tuple>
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
    // These are shortened, and of the earliest event. After a flood they may be of the second.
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
  [[nodiscard]] bool has_forgotten() const { return !newcomers_.empty(); }

 private:
  // The one event of a subject that has no row. Its texts are only hashes.
  struct Newcomer {
    size_t key = 0;
    size_t target = 0;
    size_t exe = 0;
    int64_t time_us = 0;
    Counts counts;
    int importance = 0;
    uint32_t ops = 0;
  };
  using Rank = std::tuple<int, uint64_t, int64_t>;  // as in ranked(), the greater first

  Newcomer& place_of(const Newcomer& newcomer);
  bool holds_back(const Newcomer& newcomer);
  void count_first_event(Row& row, const Newcomer& second);
  void forget_lesser_half();

  std::unordered_map<std::string, Row> rows_;
  size_t most_rows_;
  size_t bytes_ = 0;
  Rank highest_forgotten_;
  std::vector<Newcomer> newcomers_;
  std::string key_;  // kept for its memory
};

}  // namespace cordon::reporting
