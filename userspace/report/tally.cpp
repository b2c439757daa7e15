#include "report/tally.h"

#include <optional>
#include <random>
#include <tuple>

#include "report/html.h"

namespace cordon::reporting {
namespace {

constexpr size_t kMostKeyBytes = 2 << 20;

static_assert(CORDON_OP_COUNT < 32);

bool outranks(const Tally::Row& left, const Tally::Row& right) {
  if (left.importance != right.importance) return left.importance > right.importance;
  if (left.counts.total() != right.counts.total()) return left.counts.total() > right.counts.total();
  return std::tie(left.period.first_us, left.subject, left.op, left.rule) <
         std::tie(right.period.first_us, right.subject, right.op, right.rule);
}

}  // namespace

// At random, or a command could choose two subjects that keep each other out.
Tally::Newcomer& Tally::place_of(const Newcomer& newcomer) {
  static const uint64_t factor = std::mt19937_64(std::random_device()())() | 1;
  return newcomers_[(newcomer.key * factor >> 32) % newcomers_.size()];
}

// In a flood nearly every subject comes once, and making its row only to forget it would be most of the work.
bool Tally::holds_back(const Newcomer& newcomer) {
  if (Rank(newcomer.importance, newcomer.counts.total(), -newcomer.time_us) > highest_forgotten_)
    return false;
  Newcomer& place = place_of(newcomer);
  if (place.key == newcomer.key) return false;
  place = newcomer;
  return true;
}

void Tally::count_first_event(Row& row, const Newcomer& second) {
  Newcomer& first = place_of(second);
  if (first.key != second.key) return;
  row.importance = std::max(row.importance, first.importance);
  row.counts.add(first.counts);
  row.period.include(first.time_us);
  row.ops |= first.ops;
  row.has_other_targets = first.target != second.target;
  row.has_other_programs = first.exe != second.exe;
  first = {};
}

void Tally::add(const Event& event, const std::string& subject, std::string_view variant, int importance) {
  // The length keeps a subject that holds any bytes apart from its variant.
  key_.assign(std::to_string(subject.size())).append(1, ':').append(subject).append(variant);
  const uint32_t op = 1U << (std::ranges::find(kOpNames, event.op) - kOpNames.begin());
  auto entry = rows_.find(key_);
  const bool is_new = entry == rows_.end();
  std::optional<Newcomer> seen;
  if (is_new && has_forgotten()) {
    const std::hash<std::string> hash;
    seen = {hash(key_), hash(event.target), hash(event.exe), time_of(event), Counts::of(event), importance,
            op};
    if (holds_back(*seen)) return;
  }
  if (is_new) entry = rows_.try_emplace(key_).first;
  Row& row = entry->second;
  std::string target = shortened(event.target);
  std::string exe = shortened(event.exe);
  if (is_new) {
    bytes_ += entry->first.size();
    row.subject = subject;
    row.importance = importance;
  } else {
    row.importance = std::max(row.importance, importance);
    row.has_other_targets |= row.target != target;
    row.has_other_programs |= row.exe != exe;
  }
  if (time_of(event) < row.period.first_us) {
    row.op = shortened(event.op);
    row.target = std::move(target);
    row.layer = shortened(event.layer);
    row.rule = shortened(event.rule);
    row.exe = std::move(exe);
  }
  row.period.include(time_of(event));
  row.counts.add(Counts::of(event));
  row.ops |= op;
  if (seen) count_first_event(row, *seen);
  while (rows_.size() > most_rows_ || bytes_ > kMostKeyBytes) forget_lesser_half();
}

void Tally::forget_lesser_half() {
  std::vector<decltype(rows_)::iterator> entries;
  entries.reserve(rows_.size());
  for (auto entry = rows_.begin(); entry != rows_.end(); ++entry) entries.push_back(entry);
  const auto middle = entries.begin() + std::ssize(entries) / 2;
  std::nth_element(entries.begin(), middle, entries.end(),
                   [](auto left, auto right) { return outranks(left->second, right->second); });
  const Row& highest = (*middle)->second;
  highest_forgotten_ = {highest.importance, highest.counts.total(), -highest.period.first_us};
  for (auto lesser = middle; lesser != entries.end(); ++lesser) {
    bytes_ -= (*lesser)->first.size();
    rows_.erase(*lesser);
  }
  newcomers_.resize(most_rows_);
}

std::vector<const Tally::Row*> Tally::ranked() const {
  std::vector<const Row*> rows;
  rows.reserve(rows_.size());
  for (const auto& [key, row] : rows_) rows.push_back(&row);
  std::ranges::sort(rows, [](const Row* left, const Row* right) { return outranks(*left, *right); });
  return rows;
}

}  // namespace cordon::reporting
