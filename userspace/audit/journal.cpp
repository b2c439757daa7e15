#include "audit/journal.h"

#include <fmt/core.h>
#include <syslog.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/wording.h"
#include "events/json_writer.h"
#include "events/text_writer.h"

namespace cordon {
namespace {

int priority_of(const Event& event) {
  if (event.op == kProblemOp || event.op == kGapOp || (event.op == kHeartbeatOp && !event.is_proven))
    return LOG_ERR;
  if (event.op == kLostOp || event.op == kReleaseOp) return LOG_WARNING;
  if (event.is_notice() || event.quiet || event.decision == CORDON_DECISION_ALLOW) return LOG_INFO;
  return event.decision == CORDON_DECISION_DENY ? LOG_WARNING : LOG_NOTICE;
}

}  // namespace

std::vector<std::string> journal_fields(const Event& event) {
  std::vector<std::string> fields = {"MESSAGE=" + describe_event(event, false), "SYSLOG_IDENTIFIER=cordon",
                                     fmt::format("PRIORITY={}", priority_of(event))};
  const nlohmann::ordered_json object = event_json(event);
  for (const auto& [key, value] : object.items()) {
    const std::string name = upper_case(key);
    const std::string text = key == "argv"
                                 ? shell_words(event.argv)
                                 : (value.is_string() ? printable(value.get<std::string>()) : value.dump());
    fields.push_back(fmt::format("CORDON_{}={}", name, text));
  }
  return fields;
}

std::vector<Event> Throttle::pass(std::span<const Event> events, uint64_t per_second, int64_t now_us) {
  constexpr int64_t kBurstSeconds = 10;
  constexpr int64_t kSecond = 1'000'000;
  const auto rate = static_cast<double>(per_second);
  std::vector<Event> passed;
  for (const Event& event : events) {
    Allowance& allowance = allowances_[event.owner];
    const auto waited = static_cast<double>(std::abs(now_us - std::exchange(allowance.counted_us, now_us)));
    allowance.entries = std::min(allowance.entries + rate * waited / kSecond, rate * kBurstSeconds);
    if (allowance.entries >= 1 || (event.is_notice() && event.sandbox_id.empty())) {
      allowance.entries--;
      passed.push_back(event);
      continue;
    }
    Event& lost = held_back_.try_emplace(event.owner, lost_event(event, 0)).first->second;
    if (lost.sandbox_id != event.sandbox_id) lost.sandbox = lost.sandbox_id = "";
    lost.count += std::max<uint64_t>(event.count, 1);
  }
  if (std::abs(now_us - told_us_) < kSecond) return passed;
  told_us_ = now_us;
  for (auto& entry : std::exchange(held_back_, {})) passed.push_back(std::move(entry.second));
  std::erase_if(allowances_, [&](const auto& entry) {
    return now_us - entry.second.counted_us > kBurstSeconds * kSecond;
  });
  return passed;
}

}  // namespace cordon
