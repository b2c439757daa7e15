#pragma once

#include <atomic>
#include <optional>

#include "audit/journal.h"
#include "audit/outlet.h"
#include "audit/store.h"
#include "events/filter.h"

namespace cordon {

// Sends every event to the store, the journal and the OCSF file, and counts them. Thread-safe.
class Recorder {
 public:
  struct Totals {
    std::map<std::pair<std::string, cordon_decision>, uint64_t> events;  // by operation
    uint64_t lost = 0;
    uint64_t store_bytes = 0;
    uint64_t store_removed = 0;
    std::map<std::string, std::string> failures;  // by outlet; empty while it works
  };

  Recorder(std::string store_path, const Settings& settings, Store::ShareOf share_of);

  void configure(const Settings& settings);
  [[nodiscard]] std::shared_ptr<const Settings> settings() const { return settings_.load(); }

  void record(const Event& event);
  // As search_store(), once all that was recorded before has been stored. Gives a warning if it could not be.
  std::string search(const Filter& filter, std::optional<uint32_t> viewer,
                     const std::function<bool(std::vector<Event>)>& take);
  [[nodiscard]] Totals totals() const;
  // Writes what is left, and marks the store as whole.
  void close();

 private:
  void store(std::span<const Event> events);
  void set_damaged_store_aside(const std::exception& damage);
  void journal(std::span<const Event> events);

  const std::string store_path_;
  const Store::ShareOf share_of_;
  std::atomic<std::shared_ptr<const Settings>> settings_;
  mutable std::mutex mutex_;
  Totals totals_;
  // These belong to the outlets' threads.
  std::optional<Store> store_;
  std::chrono::steady_clock::time_point next_expiry_;
  std::shared_ptr<const Settings> expired_by_;
  Throttle throttle_;

  Outlet to_store_;
  Outlet to_journal_;
  Outlet to_ocsf_;
};

}  // namespace cordon
