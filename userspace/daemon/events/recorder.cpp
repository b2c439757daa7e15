#include "daemon/events/recorder.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "daemon/events/ocsf_file.h"
#include "daemon/state/state_folder.h"

namespace cordon {

Recorder::Recorder(std::string folder)
    : folder_(std::move(folder)),
      to_store_("the audit store", 16 << 20, [this](std::span<const Event> events) { store(events); }),
      to_journal_("the journal", 1 << 20, [this](std::span<const Event> events) { journal(events); }),
      to_ocsf_("the OCSF file", 8 << 20, [this](std::span<const Event> events) { ocsf(events); }) {}

void Recorder::record(const Event& event) {
  const auto settings = settings_.load();
  const bool is_activity = event.has_decision() && event.decision == CORDON_DECISION_ALLOW;
  if (settings->stores && event.op != kHeartbeatOp) to_store_.push(event);
  if (settings->journalled >= (is_activity ? Journalled::kAll : Journalled::kRefusals))
    to_journal_.push(event);
  if (!settings->ocsf_file.empty()) to_ocsf_.push(event);
  if (event.is_notice()) return;
  const std::lock_guard lock(mutex_);
  (event.op == kLostOp ? totals_.lost : totals_.events[{event.op, event.decision}]) += event.count;
}

void Recorder::store(std::span<const Event> events, bool is_last) {
  const auto settings = settings_.load();
  if (!settings || (!settings->stores && !has_stored_)) return;
  prepare_state_folder(folder_);
  const auto size = store_worker_.ask<StoreSize>(
      StoreRequest{
          join_path(folder_, kStoreName), settings->retention, {events.begin(), events.end()}, is_last},
      {}, kForever);
  has_stored_ = true;
  const std::lock_guard lock(mutex_);
  totals_.store = size;
}

void Recorder::journal(std::span<const Event> events) {
  const auto settings = settings_.load();
  if (!settings || settings->journalled == Journalled::kNone) return;
  auto formatted =
      journal_worker_.ask<Formatted>(FormatRequest{{events.begin(), events.end()}, settings->journal_rate});
  // From here, so that the entries are the system's, and not a user's. It does nothing without journald.
  for (std::vector<std::string>& fields : formatted.journal_entries) {
    std::vector<iovec> parts;
    parts.reserve(fields.size());
    for (std::string& field : fields) parts.push_back({field.data(), field.size()});
    sd_journal_sendv(parts.data(), static_cast<int>(parts.size()));
  }
}

void Recorder::ocsf(std::span<const Event> events) {
  const auto settings = settings_.load();
  if (events.empty() || settings->ocsf_file.empty()) return;
  append_ocsf(ocsf_worker_.ask<Formatted>(FormatRequest{{events.begin(), events.end()}}).ocsf_lines,
              *settings);
}

std::string Recorder::search(const Filter& filter, std::optional<uint32_t> only_user, int connection) {
  to_store_.flush();
  const std::string failure = to_store_.failure();
  Worker(Role::kStore)
      .ask<Done>(SearchRequest{join_path(folder_, kStoreName), filter, only_user}, std::array{connection},
                 kForever);
  if (!settings_.load()->stores) return "the audit store is switched off in cordond.toml";
  return failure.empty() ? "" : "recent events are not stored yet: " + failure;
}

EventTotals Recorder::totals() const {
  const std::lock_guard lock(mutex_);
  EventTotals totals = totals_;
  totals.failures = {{"store", to_store_.failure()}, {"ocsf", to_ocsf_.failure()}};
  return totals;
}

void Recorder::close() {
  to_ocsf_.stop();
  to_journal_.stop();
  to_store_.stop();
  if (has_stored_ && to_store_.failure().empty()) store({}, true);
}

}  // namespace cordon
