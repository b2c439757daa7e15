#pragma once

#include "audit/database.h"
#include "protocol/event.h"

namespace cordon {

inline constexpr int64_t kSchemaVersion = 1;

// In the order in which bind_event() and read_event() take them.
std::string event_columns();
inline constexpr std::string_view kFirstColumns =
    "time_us, owner, sandbox, sandbox_id, decision, op, target, destination, name, attached, confined, host, "
    "seq, argv, layer, rule, pid, ppid, uid, exe, parent_exe, count, quiet, truncated, policy, total, "
    "protected";

// These follow them. A store that has never been written with them lacks them, and a release that does not
// know them passes over them, so the version is the same.
inline constexpr std::string_view kContainerColumns =
    "container_id, container, image, pod, namespace, container_policy";

// What a query is to read events from. It has all the columns.
std::string events_table(const Database& database);
void add_missing_columns(const Database& database);

// False for a new, empty file. Throws unless this build can read it.
bool has_schema(const Database& database);
void create_schema(const Database& database);

// `packed` is where the arguments are kept until the statement has run. Gives about the size of its row.
size_t bind_event(Statement& statement, const Event& event, std::string& packed);
Event read_event(const Statement& row);

}  // namespace cordon
