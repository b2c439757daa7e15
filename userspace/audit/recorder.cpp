#include "audit/recorder.h"

#include <fmt/core.h>

#include <filesystem>

#include "audit/ocsf_file.h"
#include "audit/search.h"

namespace cordon {

namespace fs = std::filesystem;

Recorder::Recorder(std::string store_path, const Settings& settings, Store::ShareOf share_of)
    : store_path_(std::move(store_path)),
      share_of_(std::move(share_of)),
      settings_(std::make_shared<const Settings>(settings)),
      to_store_("the audit store", 16 << 20, [this](std::span<const Event> events) { store(events); }),
      to_journal_("the journal", 1 << 20, [this](std::span<const Event> events) { journal(events); }),
      to_ocsf_("the OCSF file", 8 << 20, [this](std::span<const Event> events) {
        const auto now = settings_.load();
        if (!events.empty() && !now->ocsf_file.empty()) append_ocsf(events, *now);
      }) {}

void Recorder::configure(const Settings& settings) { settings_ = std::make_shared<const Settings>(settings); }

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

void Recorder::set_damaged_store_aside(const std::exception& damage) {
  store_.reset();
  const std::string kept = fmt::format("{}.damaged-{}", store_path_, now_us());
  for (const char* ending : {"-wal", "-shm", ""}) {
    if (fs::exists(store_path_ + ending)) fs::rename(store_path_ + ending, kept + ending);
  }
  throw Error(fmt::format("{}; earlier events are kept in {}", damage.what(), kept));
}

void Recorder::store(std::span<const Event> events) try {
  const auto settings = settings_.load();
  if (!settings->stores && !store_) return;
  if (!store_) {
    // The mode shuts out root in a sandbox too, who has no capabilities.
    const fs::path folder = fs::path(store_path_).parent_path();
    fs::create_directories(folder);
    fs::permissions(folder, geteuid() == 0 ? fs::perms::none : fs::perms::owner_all);
    store_.emplace(store_path_, share_of_);
  }
  // Before the rest, since it may be what makes room.
  if (const auto now = std::chrono::steady_clock::now(); now >= next_expiry_ || expired_by_ != settings) {
    next_expiry_ =
        now + std::min<std::chrono::milliseconds>(std::chrono::hours(1), settings->retention.max_age);
    expired_by_ = settings;
    store_->expire(settings->retention, now_us());
  }
  if (!events.empty()) store_->append(events, settings->retention);
  const std::lock_guard lock(mutex_);
  totals_.store_bytes = store_->bytes();
  totals_.store_removed = store_->removed();
} catch (const Damaged& damage) {
  set_damaged_store_aside(damage);
}

void Recorder::journal(std::span<const Event> events) {
  for (const Event& event : throttle_.pass(events, settings_.load()->journal_rate, now_us()))
    send_to_journal(event);
}

std::string Recorder::search(const Filter& filter, std::optional<uint32_t> viewer,
                             const std::function<bool(std::vector<Event>)>& take) {
  to_store_.flush();
  const std::string failure = to_store_.failure();
  if (fs::exists(store_path_)) search_store(store_path_, filter, viewer, take);
  if (!settings_.load()->stores) return "the audit store is switched off in cordond.toml";
  return failure.empty() ? "" : "recent events are not stored yet: " + failure;
}

Recorder::Totals Recorder::totals() const {
  const std::lock_guard lock(mutex_);
  Totals totals = totals_;
  totals.failures = {{"store", to_store_.failure()}, {"ocsf", to_ocsf_.failure()}};
  return totals;
}

void Recorder::close() {
  to_ocsf_.stop();
  to_store_.stop();
  if (store_ && to_store_.failure().empty()) store_->close();
  store_.reset();
  to_journal_.stop();
}

}  // namespace cordon
