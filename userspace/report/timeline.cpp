#include "report/timeline.h"

#include <fmt/format.h>

#include "report/html.h"

namespace cordon::reporting {
namespace {

constexpr int64_t kMostSlices = 150;
constexpr int64_t kFewestSlices = 20;

// Each divides the next, so slices merge exactly.
constexpr auto kWidthsMs =
    std::to_array<int64_t>({1, 5, 10, 50, 100, 500, 1000, 5000, 10'000, 30'000, 60'000, 300'000, 600'000,
                            1'800'000, 3'600'000, 10'800'000, 21'600'000, 86'400'000});

}  // namespace

void Timeline::add(const Event& event) {
  period_.include(time_of(event));
  while (slice_count() > kMostSlices) widen();
  Slice& slice = slices_[time_of(event) / width_us_];
  slice.counts.add(Counts::of(event));
  slice.has_gap |= event.op == kGapOp;
}

int64_t Timeline::slice_count() const {
  return period_.last_us / width_us_ - period_.first_us / width_us_ + 1;
}

void Timeline::widen() {
  const auto* next = std::ranges::upper_bound(kWidthsMs, width_us_ / 1000);
  const int64_t factor = next != kWidthsMs.end() ? *next * 1000 / width_us_ : 2;
  std::map<int64_t, Slice> wider;
  for (const auto& [index, slice] : slices_) {
    wider[index / factor].counts.add(slice.counts);
    wider[index / factor].has_gap |= slice.has_gap;
  }
  slices_ = std::move(wider);
  width_us_ *= factor;
}

std::string Timeline::lane(std::string_view style, std::string_view label, uint64_t Counts::*kind) const {
  constexpr double kLowestBar = 8;
  uint64_t peak = 0;
  for (const auto& [index, slice] : slices_) peak = std::max(peak, slice.counts.*kind);
  std::string bars;
  for (const auto& [index, slice] : slices_) {
    const int64_t column = index - period_.first_us / width_us_;
    if (slice.has_gap && kind == &Counts::lost) {
      bars +=
          fmt::format(R"(<rect class="gap" x="{}" width="1" height="100"><title>gap</title></rect>)", column);
    }
    const uint64_t value = slice.counts.*kind;
    if (value == 0) continue;
    const double height = std::max(kLowestBar, 100 * static_cast<double>(value) / static_cast<double>(peak));
    bars += fmt::format(R"(<rect x="{}.1" y="{:.0f}" width=".8" height="100"><title>{}: {}</title></rect>)",
                        column, 100 - height, time_within(period_, index * width_us_), number(value));
  }
  if (bars.empty()) return "";
  return fmt::format(
      R"(<div class="lane {0}"><div><b>{1}</b>{2}</div><svg role="img" aria-label="{1} over time" )"
      R"(viewBox="0 0 {3} 100" preserveAspectRatio="none">{4}</svg></div>)"
      "\n",
      style, label, detail(peak == 0 ? "" : fmt::format("peak {}", number(peak))),
      std::max(slice_count(), kFewestSlices), bars);
}

std::string Timeline::html() const {
  const std::string lanes =
      lane("refused", "Refused", &Counts::refused) + lane("audited", "Audit only", &Counts::audited) +
      lane("refused", "At a limit", &Counts::limits) + lane("allowed", "Allowed", &Counts::allowed) +
      lane("lost", "Lost, gaps", &Counts::lost);
  if (lanes.empty()) return "";
  const int64_t start = period_.first_us / width_us_ * width_us_;
  const int64_t length = std::max(slice_count(), kFewestSlices) * width_us_;
  return fmt::format(
      R"(<figure>{}<div class="axis"><span>{}</span><span>{}</span><span>{}</span></div>{}</figure>)", lanes,
      time_within(period_, start), time_within(period_, start + length / 2),
      time_within(period_, start + length),
      note(fmt::format("A bar is {}. Each row has its own scale.", duration(width_us_))));
}

}  // namespace cordon::reporting
