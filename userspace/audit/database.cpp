#include "audit/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

namespace cordon {
namespace {

void check(sqlite3* database, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const std::string what = fmt::format("the audit store failed: {}", sqlite3_errmsg(database));
  if (result == SQLITE_INTERRUPT) throw Error("the search takes too long", "Use fewer or simpler globs.");
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) throw Damaged(what);
  throw Error(what);
}

}  // namespace

Statement::Statement(sqlite3* database, const std::string& sql) : statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* made = nullptr;
  check(database, sqlite3_prepare_v2(database, sql.c_str(), -1, &made, nullptr));
  statement_.reset(made);
}

void Statement::rewind() {
  sqlite3_reset(statement_.get());
  bound_ = 0;
}

void Statement::bind(int64_t number) {
  check(sqlite3_db_handle(statement_.get()), sqlite3_bind_int64(statement_.get(), ++bound_, number));
}

void Statement::bind(std::string_view text) {
  check(sqlite3_db_handle(statement_.get()),
        sqlite3_bind_text(statement_.get(), ++bound_, text.empty() ? "" : text.data(),
                          static_cast<int>(text.size()), nullptr));
}

bool Statement::step() {
  const int result = sqlite3_step(statement_.get());
  check(sqlite3_db_handle(statement_.get()), result);
  return result == SQLITE_ROW;
}

int64_t Statement::number(int column) const { return sqlite3_column_int64(statement_.get(), column); }

// SQLite advises the other order, for fear of a conversion. These columns need none, and most are empty.
std::string_view Statement::text(int column) const {
  const auto size = static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column));
  return {size == 0 ? "" : static_cast<const char*>(sqlite3_column_blob(statement_.get(), column)), size};
}

Database::Database(const std::string& path, Access access) : database_(nullptr, sqlite3_close_v2) {
  constexpr int kPatienceMs = 2000;
  const int flags =
      access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, nullptr);
  database_.reset(opened);
  if (result != SQLITE_OK) throw Error(fmt::format("cannot open {}: {}", path, sqlite3_errstr(result)));
  sqlite3_busy_timeout(opened, kPatienceMs);
}

void Database::execute(const std::string& sql) const {
  check(database_.get(), sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

int64_t Database::number(const std::string& sql) const {
  Statement statement = prepare(sql);
  return statement.step() ? statement.number(0) : 0;
}

void Database::give_up_after(std::chrono::seconds patience) {
  using Clock = std::chrono::steady_clock;
  constexpr int kStepsBetweenLooks = 500;
  deadline_ = Clock::now() + patience;
  sqlite3_progress_handler(
      database_.get(), kStepsBetweenLooks,
      [](void* deadline) { return Clock::now() > *static_cast<Clock::time_point*>(deadline) ? 1 : 0; },
      &deadline_);
}

void Database::define_holds() const {
  const auto holds = [](sqlite3_context* call, int /*count*/, sqlite3_value** given) {
    const auto bytes_of = [](sqlite3_value* value) {
      const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
      return std::string_view(bytes, sqlite3_value_bytes(value));
    };
    sqlite3_result_int(call, bytes_of(given[0]).find(bytes_of(given[1])) != std::string_view::npos ? 1 : 0);
  };
  check(database_.get(), sqlite3_create_function(database_.get(), "holds", 2, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                                 nullptr, holds, nullptr, nullptr));
}

void Database::roll_back() const {
  sqlite3* database = database_.get();
  for (sqlite3_stmt* open = nullptr; (open = sqlite3_next_stmt(database, open)) != nullptr;)
    sqlite3_reset(open);
  sqlite3_exec(database, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace cordon
