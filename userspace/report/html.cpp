#include "report/html.h"

#include <fmt/chrono.h>

#include "base/text.h"

namespace cordon::reporting {
namespace {

constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kDay = 86'400 * kSecond;

size_t start_of_character(std::string_view raw, size_t at) {
  for (int step = 0; step < 3 && (raw[at] & 0xc0) == 0x80; step++) at--;
  return at;
}

}  // namespace

std::string shortened(std::string_view raw) {
  constexpr size_t kLongest = 320;
  constexpr size_t kEachEnd = 150;
  if (raw.size() <= kLongest) return std::string(raw);
  return fmt::format("{} […] {}", raw.substr(0, start_of_character(raw, kEachEnd)),
                     raw.substr(start_of_character(raw, raw.size() - kEachEnd)));
}

std::string text(std::string_view raw) {
  std::string markup;
  for (const char byte : printable(shortened(raw))) {
    if (std::string_view("&<>\"'").find(byte) == std::string_view::npos) {
      markup += byte;
    } else {
      markup += fmt::format("&#{};", +byte);
    }
  }
  return markup;
}

std::string code(std::string_view raw) { return fmt::format("<code>{}</code>", text(raw)); }

std::string number(uint64_t value) {
  return value < 1000 ? std::to_string(value) : fmt::format("{},{:03}", number(value / 1000), value % 1000);
}

std::string counted(uint64_t value, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') || noun.ends_with('x') ? "es" : "s";
  return fmt::format("{} {}{}", number(value), noun, value == 1 ? "" : plural);
}

std::string duration(int64_t length_us) {
  constexpr auto kUnits = std::to_array<std::pair<int64_t, std::string_view>>(
      {{kDay, "d"}, {3600 * kSecond, "h"}, {60 * kSecond, "min"}, {kSecond, "s"}});
  for (size_t unit = 0; unit < kUnits.size(); unit++) {
    const auto [size, name] = kUnits[unit];
    if (length_us < size) continue;
    const int64_t rest = size == kSecond ? 0 : length_us % size / kUnits[unit + 1].first;
    return fmt::format("{} {}{}", length_us / size, name,
                       rest == 0 ? "" : fmt::format(" {} {}", rest, kUnits[unit + 1].second));
  }
  return fmt::format("{} ms", length_us / 1000);
}

std::string date_and_time(int64_t time_us) { return fmt::format("{:%F %T}", fmt::gmtime(time_us / kSecond)); }

std::string time_within(const Period& period, int64_t time_us) {
  if (period.first_us / kDay != period.last_us / kDay) return date_and_time(time_us);
  const std::string clock = fmt::format("{:%T}", fmt::gmtime(time_us / kSecond));
  const bool is_brief = period.last_us - period.first_us < 10 * kSecond;
  return is_brief ? fmt::format("{}.{:03}", clock, time_us % kSecond / 1000) : clock;
}

std::string badge(std::string_view style, std::string_view label) {
  return fmt::format(R"(<span class="badge {}">{}</span> )", style, label);
}

std::string note(std::string_view sentence) { return fmt::format("<p class=\"note\">{}</p>\n", sentence); }

std::string detail(std::string_view line) {
  return line.empty() ? "" : fmt::format("<small>{}</small>", line);
}

std::string badges(const Counts& counts) {
  std::string markup;
  for (const auto& [value, style, label] : {std::tuple{counts.refused, "refused", "refused"},
                                            {counts.audited, "audited", "audit only"},
                                            {counts.limits, "refused", "at a limit"},
                                            {counts.lost, "lost", "lost"},
                                            {counts.allowed, "allowed", "allowed"},
                                            {counts.quiet, "plain", "routine"}}) {
    if (value != 0) markup += badge(style, fmt::format("{} {}", number(value), label));
  }
  return markup;
}

}  // namespace cordon::reporting
