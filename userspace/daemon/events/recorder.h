#pragma once

#include "base/paths.h"
#include "daemon/events/outlet.h"
#include "daemon/state/published.h"
#include "daemon/workers/worker.h"

namespace cordon {

// Sends every event to the store, the journal and the OCSF file, and counts them. Thread-safe.
class Recorder {
 public:
  explicit Recorder(std::string folder);

  // Until this, it writes nothing.
  void configure(const Settings& settings) { settings_.store(std::make_shared<const Settings>(settings)); }
  [[nodiscard]] std::shared_ptr<const Settings> settings() const { return settings_.load(); }

  void record(const Event& event);
  // Has a worker send the matches to `connection`, once all that was recorded before has been stored. Gives
  // a warning if it could not be.
  std::string search(const Filter& filter, std::optional<uint32_t> only_user, int connection);
  [[nodiscard]] EventTotals totals() const;
  // Writes what is left, and marks the store as whole.
  void close();

 private:
  void store(std::span<const Event> events, bool is_last = false);
  void journal(std::span<const Event> events);
  void ocsf(std::span<const Event> events);

  const std::string folder_;
  Published<Settings> settings_;
  mutable std::mutex mutex_;
  EventTotals totals_;
  // These belong to the outlets' threads.
  Worker store_worker_{Role::kStore};
  Worker journal_worker_{Role::kEvents};
  Worker ocsf_worker_{Role::kEvents};
  bool has_stored_ = false;

  Outlet to_store_;
  Outlet to_journal_;
  Outlet to_ocsf_;
};

}  // namespace cordon
