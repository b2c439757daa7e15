#include "report/tally.h"

#include <tuple>

#include "report/html.h"

namespace cordon::reporting {
namespace {

constexpr size_t kMostKeyBytes = 2 << 20;

static_assert(CORDON_OP_COUNT < 32);

void assign_shortened(std::string& text, const std::string& raw) {
  if (raw.size() <= kLongestShown) {
    text = raw;
  } else {
    text = shortened(raw);
  }
}

bool outranks(const Tally::Row& left, const Tally::Row& right) {
  if (left.importance != right.importance) return left.importance > right.importance;
  if (left.counts.total() != right.counts.total()) return left.counts.total() > right.counts.total();
  return std::tie(left.period.first_us, left.subject, left.op, left.rule) <
         std::tie(right.period.first_us, right.subject, right.op, right.rule);
}

}  // namespace

Tally::Row& Tally::new_row(const std::string& subject, int importance) {
  bytes_ += key_.size();
  if (!spares_.empty()) spares_.back().key() = key_;
  Row& row = spares_.empty() ? rows_[key_] : rows_.insert(std::move(spares_.back())).position->second;
  if (!spares_.empty()) spares_.pop_back();
  row.subject = subject;
  row.importance = importance;
  static_cast<Sums&>(row) = {};
  return row;
}

void Tally::add(const Event& event, const std::string& subject, std::string_view variant, int importance) {
  // The length keeps a subject that holds any bytes apart from its variant.
  key_.assign(std::to_string(subject.size())).append(1, ':').append(subject).append(variant);
  const auto known = rows_.find(key_);
  Row& row = known != rows_.end() ? known->second : new_row(subject, importance);
  if (known != rows_.end()) {
    row.importance = std::max(row.importance, importance);
    row.has_other_targets |= row.target != event.target && row.target != shortened(event.target);
    row.has_other_programs |= row.exe != event.exe && row.exe != shortened(event.exe);
  }
  if (time_of(event) < row.period.first_us) {
    assign_shortened(row.op, event.op);
    assign_shortened(row.target, event.target);
    assign_shortened(row.layer, event.layer);
    assign_shortened(row.rule, event.rule);
    assign_shortened(row.exe, event.exe);
  }
  row.period.include(time_of(event));
  row.counts.add(Counts::of(event));
  row.ops |= 1U << (std::ranges::find(kOpNames, event.op) - kOpNames.begin());
  while (rows_.size() > most_rows_ || bytes_ > kMostKeyBytes) forget_lesser_half();
}

void Tally::forget_lesser_half() {
  std::vector<decltype(rows_)::iterator> entries;
  entries.reserve(rows_.size());
  for (auto entry = rows_.begin(); entry != rows_.end(); ++entry) entries.push_back(entry);
  const auto middle = entries.begin() + std::ssize(entries) / 2;
  std::nth_element(entries.begin(), middle, entries.end(),
                   [](auto left, auto right) { return outranks(left->second, right->second); });
  for (auto lesser = middle; lesser != entries.end(); ++lesser) {
    bytes_ -= (*lesser)->first.size();
    auto forgotten = rows_.extract(*lesser);
    // A long subject would stay outside the limit on bytes.
    if (forgotten.key().size() <= kLongestShown) spares_.push_back(std::move(forgotten));
  }
  has_forgotten_ = true;
}

std::vector<const Tally::Row*> Tally::ranked() const {
  std::vector<const Row*> rows;
  rows.reserve(rows_.size());
  for (const auto& [key, row] : rows_) rows.push_back(&row);
  std::ranges::sort(rows, [](const Row* left, const Row* right) { return outranks(*left, *right); });
  return rows;
}

}  // namespace cordon::reporting
