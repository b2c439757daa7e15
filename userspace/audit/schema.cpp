#include "audit/schema.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cordon {
namespace {

constexpr int64_t kApplicationId = 0x436f7264;  // "Cord"

// The columns that filters read come first, since a row is decoded from its start.
constexpr const char* kTables = R"sql(
CREATE TABLE events (
  id INTEGER PRIMARY KEY, account INTEGER, time_us INTEGER, owner INTEGER, sandbox TEXT, sandbox_id TEXT,
  decision TEXT, op TEXT, target TEXT, destination TEXT, name TEXT, attached INTEGER, confined INTEGER,
  host TEXT, seq INTEGER, argv TEXT, layer TEXT, rule TEXT, pid INTEGER, ppid INTEGER, uid INTEGER, exe TEXT,
  parent_exe TEXT, count INTEGER, quiet INTEGER, truncated INTEGER, policy TEXT, total INTEGER,
  protected INTEGER, bytes INTEGER);
CREATE INDEX events_by_account ON events (account);
CREATE TABLE accounts (account INTEGER PRIMARY KEY, bytes INTEGER);
CREATE TABLE progress (sandbox_id TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE writer (is_open INTEGER, written_us INTEGER, boot TEXT);
INSERT INTO writer VALUES (0, 0, '');
)sql";

bool has_container_columns(const Database& database) {
  return database.number("SELECT count(*) FROM pragma_table_info('events') WHERE name = 'container_id'") != 0;
}

}  // namespace

bool has_schema(const Database& database) {
  if (database.number("SELECT count(*) FROM sqlite_schema") == 0) return false;
  if (database.number("PRAGMA application_id") != kApplicationId)
    throw Error("this is not an audit store of Cordon's");
  if (const int64_t version = database.number("PRAGMA user_version"); version != kSchemaVersion) {
    throw Error(
        fmt::format("the audit store has version {}, and this Cordon reads {}", version, kSchemaVersion),
        "Upgrade Cordon. The store is left as it is.");
  }
  return true;
}

void create_schema(const Database& database) {
  database.execute(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                               kTables, kApplicationId, kSchemaVersion));
}

std::string event_columns() { return fmt::format("{}, {}", kFirstColumns, kContainerColumns); }

std::string events_table(const Database& database) {
  if (has_container_columns(database)) return "events NOT INDEXED";
  return fmt::format("(SELECT *, '' AS {} FROM events NOT INDEXED)",
                     replace_all(std::string(kContainerColumns), ", ", ", '' AS "));
}

void add_missing_columns(const Database& database) {
  if (has_container_columns(database)) return;
  std::string changes;
  for (const std::string& column : split(kContainerColumns, ','))
    changes += fmt::format("ALTER TABLE events ADD COLUMN {} TEXT DEFAULT ''; ", column);
  database.execute(fmt::format("BEGIN; {} COMMIT", changes));
}

size_t bind_event(Statement& statement, const Event& event, std::string& packed) {
  packed.clear();
  for (const std::string& argument : event.argv) packed.append(argument).push_back('\0');
  const std::string_view decision = event.has_decision() ? kDecisionNames.at(event.decision) : "";
  size_t bytes = 48;  // its header, and its place in the index
  const auto bind = [&]<typename Value>(const Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      statement.bind(static_cast<int64_t>(value));
      bytes += value != 0 ? 4 : 0;
    } else {
      statement.bind(std::string_view(value));
      bytes += value.size();
    }
  };
  const auto bind_all = [&bind](const auto&... values) { (bind(values), ...); };
  bind_all(event.time_us, event.owner, event.sandbox, event.sandbox_id, decision, event.op, event.target,
           event.destination, event.name, event.is_attached, event.is_confined, event.host, event.seq, packed,
           event.layer, event.rule, event.pid, event.ppid, event.uid, event.exe, event.parent_exe,
           event.count, event.quiet, event.truncated, event.policy, event.total,
           event.reason == CORDON_OWN_PROTECTED || event.reason == CORDON_PROTECTED_NAME);
  const Container& container = event.container;
  bind_all(container.id, container.name, container.image, container.pod, container.pod_namespace,
           container.policy);
  return bytes;
}

Event read_event(const Statement& row) {
  Event event;
  std::string_view decision;
  std::string_view packed;
  bool is_protected = false;
  int column = 0;
  const auto read = [&]<typename Value>(Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      value = static_cast<Value>(row.number(column++));
    } else {
      value = row.text(column++);
    }
  };
  const auto read_all = [&read](auto&... values) { (read(values), ...); };
  read_all(event.time_us, event.owner, event.sandbox, event.sandbox_id, decision, event.op, event.target,
           event.destination, event.name, event.is_attached, event.is_confined, event.host, event.seq, packed,
           event.layer, event.rule, event.pid, event.ppid, event.uid, event.exe, event.parent_exe,
           event.count, event.quiet, event.truncated, event.policy, event.total, is_protected);
  Container& container = event.container;
  read_all(container.id, container.name, container.image, container.pod, container.pod_namespace,
           container.policy);
  if (const auto* known = std::ranges::find(kDecisionNames, decision); known != kDecisionNames.end())
    event.decision = static_cast<cordon_decision>(known - kDecisionNames.begin());
  if (is_protected)
    event.reason = event.decision == CORDON_DECISION_ALLOW ? CORDON_OWN_PROTECTED : CORDON_PROTECTED_NAME;
  event.argv = unpack_arguments(packed);
  return event;
}

}  // namespace cordon
