#include "audit/store.h"

#include <fmt/core.h>

#include "base/io.h"

namespace cordon {
namespace {

// A user's share is divided again, and the largest part gives way. So one sandbox's flood takes neither that
// user's other sandboxes with it, nor its own beginning.
enum Part : int64_t { kOrdinary, kFlood, kAttached, kParts };

Part part_of(const Event& event) {
  if (event.is_attached) return event.is_notice() ? kOrdinary : kAttached;
  return event.is_flood ? kFlood : kOrdinary;
}

Database open_for_writing(const std::string& path) {
  Database database(path, Database::Access::kWrite);
  const bool is_new = !has_schema(database);
  if (is_new) database.execute("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL");
  database.execute(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
      "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512");
  if (is_new) create_schema(database);
  add_missing_columns(database);
  return database;
}

std::string insertion() {
  std::string places;
  for (const char byte : event_columns()) places += byte == ',' ? "?, " : "";
  return fmt::format("INSERT INTO events ({}, account, bytes) VALUES ({}?, ?, ?)", event_columns(), places);
}

}  // namespace

Store::Store(const std::string& path, ShareOf share_of)
    : database_(open_for_writing(path)),
      insert_(database_.prepare(insertion())),
      share_of_(std::move(share_of)) {
  for (Statement rows = database_.prepare("SELECT account, bytes FROM accounts"); rows.step();)
    accounts_[rows.number(0)] = rows.number(1);
  const std::string boot = read_file("/proc/sys/kernel/random/boot_id");
  transact([&] {
    const bool was_killed = database_.number("SELECT is_open FROM writer") != 0;
    // What waited in the ring for the next cordond went with the boot.
    Statement forget =
        database_.prepare("DELETE FROM progress WHERE (SELECT boot FROM writer) != ? RETURNING 1");
    bool was_outlived = false;
    for (forget.with(boot); forget.step();) was_outlived = true;
    if (was_killed || was_outlived) {
      insert(gap_notice(fmt::format("{}; events from {} until now may be missing",
                                    was_killed ? "cordond or the store's writer did not stop in good order"
                                               : "the machine was restarted",
                                    format_time(database_.number("SELECT written_us FROM writer")))));
    }
    database_.prepare("UPDATE writer SET is_open = 1, boot = ?").with(boot).step();
  });
}

void Store::transact(const std::function<void()>& work) {
  const std::map<int64_t, int64_t> before = accounts_;
  const uint64_t removed = removed_;
  progress_.clear();
  try {
    database_.execute("BEGIN IMMEDIATE");
    work();
    Statement save = database_.prepare("REPLACE INTO accounts VALUES (?, ?)");
    for (const auto& [account, bytes] : accounts_) {
      if (!before.contains(account) || before.at(account) != bytes) save.with(account, bytes).step();
    }
    Statement add = database_.prepare(
        "INSERT INTO progress VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count");
    for (const auto& [id, count] : progress_) add.with(id, static_cast<int64_t>(count)).step();
    database_.prepare("UPDATE writer SET written_us = ?").with(now_us()).step();
    database_.execute("COMMIT");
  } catch (const Error&) {
    database_.roll_back();
    accounts_ = before;
    removed_ = removed;
    throw;
  }
}

void Store::insert(const Event& event) {
  const auto [share, is_new] = shares_.try_emplace(event.owner);
  if (is_new) share->second = share_of_(event.owner);
  const int64_t account = int64_t{share->second} * kParts + part_of(event);
  insert_.rewind();
  const auto bytes = static_cast<int64_t>(bind_event(insert_, event, packed_));
  insert_.bind(account);
  insert_.bind(bytes);
  insert_.step();
  accounts_[account] += bytes;
  if (event.count != 0) progress_[event.sandbox_id] += event.count;
}

// The kernel has counted all that happened, whatever became of the events.
void Store::account_for_end(const Event& end) {
  uint64_t stored = progress_[end.sandbox_id];
  Statement earlier = database_.prepare("DELETE FROM progress WHERE sandbox_id = ? RETURNING count");
  for (earlier.with(end.sandbox_id); earlier.step();) stored += earlier.number(0);
  if (stored < end.total) insert(lost_event(end, end.total - stored));
  progress_.erase(end.sandbox_id);
}

void Store::append(std::span<const Event> events, const Retention& retention) {
  shares_.clear();
  transact([&] {
    for (const Event& event : events) {
      if (event.op == kEndOp) account_for_end(event);
      insert(event);
    }
    trim(retention);
  });
}

bool Store::ends_with(const Event& event) const {
  return database_
      .prepare(
          "SELECT 1 FROM (SELECT * FROM events ORDER BY id DESC LIMIT 16) "
          "WHERE time_us = ? AND sandbox_id = ? AND seq = ? AND op = ?")
      .with(event.time_us, event.sandbox_id, static_cast<int64_t>(event.seq), event.op)
      .step();
}

void Store::remove_oldest(int64_t account, int64_t bytes) {
  int64_t last = 0;
  int64_t freed = 0;
  {
    Statement oldest = database_.prepare("SELECT id, bytes FROM events WHERE account = ? ORDER BY id");
    for (oldest.with(account); freed < bytes && oldest.step(); removed_++) {
      last = oldest.number(0);
      freed += oldest.number(1);
    }
  }
  database_.prepare("DELETE FROM events WHERE account = ? AND id <= ?").with(account, last).step();
  accounts_[account] = freed < bytes ? 0 : std::max<int64_t>(accounts_[account] - freed, 0);
}

// Only the user who holds most ever gives way.
void Store::trim(const Retention& retention) {
  for (;;) {
    std::map<int64_t, int64_t> users;
    for (const auto& [account, bytes] : accounts_) users[account / kParts] += bytes;
    const auto by_size = [](const auto& entry) { return entry.second; };
    if (users.empty()) return;
    const auto [user, held] = *std::ranges::max_element(users, {}, by_size);
    const int64_t excess = std::max(held - static_cast<int64_t>(retention.max_user_bytes),
                                    static_cast<int64_t>(bytes() - retention.max_bytes));
    if (excess <= 0) return;
    const auto [account, part] = *std::ranges::max_element(
        accounts_.lower_bound(user * kParts), accounts_.lower_bound((user + 1) * kParts), {}, by_size);
    // In small steps, since another may be the largest before the excess has gone.
    remove_oldest(account, std::min(excess, part / 16 + 1));
  }
}

void Store::expire(const Retention& retention, int64_t now_us) {
  const int64_t cutoff = now_us - std::chrono::microseconds(retention.max_age).count();
  transact([&] {
    Statement sums = database_.prepare(
        "SELECT account, sum(bytes), count(*) FROM events NOT INDEXED WHERE time_us < ? GROUP BY account");
    const uint64_t before = removed_;
    for (sums.with(cutoff); sums.step(); removed_ += sums.number(2))
      accounts_[sums.number(0)] -= sums.number(1);
    if (removed_ != before) database_.prepare("DELETE FROM events WHERE time_us < ?").with(cutoff).step();
    trim(retention);
    database_.execute("PRAGMA incremental_vacuum");
  });
}

void Store::close() {
  transact([this] { database_.execute("UPDATE writer SET is_open = 0"); });
}

void Store::limit_log(uint64_t bytes) const {
  constexpr uint64_t kUsualPages = 1000;
  const uint64_t page = database_.number("PRAGMA page_size");
  const uint64_t pages = std::clamp<uint64_t>(bytes / page, 1, kUsualPages);
  database_.execute(
      fmt::format("PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}", pages, pages * page));
}

uint64_t Store::bytes() const {
  int64_t total = 0;
  for (const auto& account : accounts_) total += account.second;
  return total;
}

}  // namespace cordon
