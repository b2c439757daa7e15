#include "report/tally.h"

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

void Tally::add(const Event& event, const std::string& subject, std::string_view variant, int importance) {
  // The length keeps a subject that holds any bytes apart from its variant.
  const auto [entry, is_new] =
      rows_.try_emplace(std::to_string(subject.size()) + ':' + subject + std::string(variant));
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
    rows_.erase(*lesser);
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
