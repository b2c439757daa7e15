#include "audit/search.h"

#include <fmt/ranges.h>

#include <variant>

#include "audit/schema.h"

namespace cordon {
namespace {

constexpr size_t kPageRows = 100;
// The log of writes cannot be cleared while a statement reads, so each reads few rows, and not for long.
constexpr int64_t kScannedRows = 20'000;
constexpr std::chrono::seconds kPatience(10);

class Conditions {
 public:
  Conditions(const Filter& filter, std::optional<uint32_t> only_user) {
    if (filter.since_us != INT64_MIN) any_of("time_us >= @", std::array{filter.since_us});
    if (filter.until_us != INT64_MAX) any_of("time_us <= @", std::array{filter.until_us});
    if (only_user) any_of("owner = @", std::array{*only_user, kEveryone});
    any_of("owner = @", filter.users);
    any_of("sandbox = @ OR sandbox_id = @", filter.sandboxes);
    any_of("container = @ OR (length(@) >= 12 AND instr(container_id, @) = 1)", filter.containers);
    any_of("instr(image, @)", filter.images);
    any_of("pod = @", filter.pods);
    any_of("namespace = @", filter.namespaces);
    any_of("decision = @", filter.decisions);
    any_of("op = @ OR (op > @ AND substr(op, 1, length(@) + 1) = @ || '.')", filter.operations);
    if (filter.only_unconfined) sql_ += " AND attached AND NOT confined AND decision != ''";
    std::vector<std::string> choices;
    choices.reserve(filter.targets.size());
    for (const std::string& target : filter.targets) {
      choices.push_back(fill(target.find('*') != std::string::npos
                                 ? "target GLOB @ OR (destination != '' AND destination GLOB @) OR "
                                   "(name != '' AND name GLOB @)"
                                 : "holds(target, @) OR (destination != '' AND holds(destination, @)) OR "
                                   "(name != '' AND holds(name, @))",
                             target));
    }
    add(choices);
  }

  // Its parameters are the lowest and the highest id.
  [[nodiscard]] std::string query(std::string_view table, std::string_view columns,
                                  std::string_view ending) const {
    return fmt::format("SELECT {} FROM {} WHERE id BETWEEN ?1 AND ?2{} {}", columns, table, sql_, ending);
  }

  void start(Statement& statement, int64_t lowest, int64_t highest) const {
    statement.with(lowest, highest);
    for (const Value& value : values_)
      std::visit([&statement](const auto& given) { statement.bind(given); }, value);
  }

 private:
  using Value = std::variant<int64_t, std::string>;

  std::string fill(std::string_view form, Value value) {
    constexpr size_t kMaxValues = 100;
    constexpr size_t kMaxBytes = 4096;
    const auto* text = std::get_if<std::string>(&value);
    if (values_.size() == kMaxValues || (text != nullptr && text->size() > kMaxBytes))
      throw Error(fmt::format("a search has at most {} filters, of {} bytes each", kMaxValues, kMaxBytes));
    values_.push_back(std::move(value));
    std::string sql;
    for (const char byte : form)
      sql += byte == '@' ? fmt::format("?{}", values_.size() + 2) : std::string(1, byte);
    return sql;
  }

  void add(const std::vector<std::string>& choices) {
    if (!choices.empty()) sql_ += fmt::format(" AND ({})", fmt::join(choices, " OR "));
  }

  template <typename Values>
  void any_of(std::string_view form, const Values& values) {
    std::vector<std::string> choices;
    choices.reserve(values.size());
    for (const auto& value : values) choices.push_back(fill(form, value));
    add(choices);
  }

  std::string sql_;
  std::vector<Value> values_;
};

// The id of the `wanted`th match from the end, or `lowest` if there are fewer.
int64_t first_of_last(Database& database, const Conditions& conditions, uint64_t wanted, int64_t lowest,
                      int64_t highest) {
  Statement ids = database.prepare(conditions.query(events_table(database), "id", "ORDER BY id DESC"));
  for (; highest >= lowest; highest -= kScannedRows) {
    database.give_up_after(kPatience);
    for (conditions.start(ids, highest - kScannedRows + 1, highest); ids.step();) {
      if (--wanted == 0) return ids.number(0);
    }
  }
  return lowest;
}

}  // namespace

void search_store(const std::string& path, const Filter& filter, std::optional<uint32_t> only_user,
                  const std::function<bool(std::vector<Event>)>& take) {
  const Conditions conditions(filter, only_user);
  Database database(path, Database::Access::kRead);
  if (!has_schema(database)) return;
  database.define_holds();
  const int64_t highest = database.number("SELECT max(id) FROM events");
  int64_t next = database.number("SELECT min(id) FROM events");
  if (filter.last != 0) next = first_of_last(database, conditions, filter.last, next, highest);
  const int id_column = static_cast<int>(std::ranges::count(event_columns(), ',')) + 1;
  Statement rows =
      database.prepare(conditions.query(events_table(database), fmt::format("{}, id", event_columns()),
                                        fmt::format("ORDER BY id LIMIT {}", kPageRows)));
  while (next <= highest) {
    const int64_t end = std::min(next + kScannedRows, highest);
    std::vector<Event> page;
    page.reserve(kPageRows);
    database.give_up_after(kPatience);
    for (conditions.start(rows, next, end); rows.step(); next = rows.number(id_column) + 1)
      page.push_back(read_event(rows));
    if (page.size() < kPageRows) next = end + 1;
    if (!take(std::move(page))) return;
  }
}

}  // namespace cordon
