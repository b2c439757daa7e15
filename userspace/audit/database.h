#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace cordon {

// The file is no database, or a damaged one.
class Damaged : public Error {
 public:
  using Error::Error;
};

// Values reach SQL only as parameters. Text may hold any bytes.
class Statement {
 public:
  Statement(sqlite3* database, const std::string& sql);

  // Starts it again with these parameters. Text must outlast the steps.
  template <typename... Values>
  Statement& with(const Values&... values) {
    rewind();
    (bind(values), ...);
    return *this;
  }
  void rewind();
  void bind(int64_t number);
  void bind(std::string_view text);

  // False when there is no further row.
  bool step();
  [[nodiscard]] int64_t number(int column) const;
  [[nodiscard]] std::string_view text(int column) const;

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
};

// One connection, for one thread at a time.
class Database {
 public:
  enum class Access { kRead, kWrite };
  Database(const std::string& path, Access access);

  void execute(const std::string& sql) const;
  [[nodiscard]] Statement prepare(const std::string& sql) const { return {database_.get(), sql}; }
  // The first column of the first row, or 0.
  [[nodiscard]] int64_t number(const std::string& sql) const;
  // From now on, statements fail once this time has passed.
  void give_up_after(std::chrono::seconds patience);
  // `path` must hold no database yet.
  void copy_to(const std::string& path) const { prepare("VACUUM INTO ?").with(path).step(); }
  // holds(TEXT, PART) in SQL. SQLite's instr() counts characters, which slows a search.
  void define_holds() const;
  // Undoes an open transaction, if there is one.
  void roll_back() const;

 private:
  std::chrono::steady_clock::time_point deadline_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace cordon
