#include "events/ocsf_writer.h"

#include <fmt/ranges.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/utf8.h"
#include "base/wording.h"
#include "events/endpoint_text.h"
#include "events/json_writer.h"
#include "events/text_writer.h"
#include "policy/model/addresses.h"

namespace cordon {
namespace {

using Json = nlohmann::ordered_json;

// scripts/check-ocsf pins the same release.
constexpr std::string_view kSchemaVersion = "1.7.0";

// One value of an enumeration of the schema.
struct Choice {
  int id;
  std::string_view caption;
};

constexpr int kUnknown = 0;
constexpr int kOther = 99;

constexpr Choice kInformational{1, "Informational"};
constexpr Choice kLow{2, "Low"};
constexpr Choice kMedium{3, "Medium"};
constexpr Choice kHigh{4, "High"};
constexpr Choice kSuccess{1, "Success"};
constexpr Choice kFailure{2, "Failure"};

void set(Json& object, const std::string& attribute, Choice choice) {
  object[attribute + "_id"] = choice.id;
  object[attribute] = choice.caption;
}

// Readers keep the schema's integer_t in 32 bits.
int32_t narrowed(uint64_t number) { return static_cast<int32_t>(std::min<uint64_t>(number, INT32_MAX)); }

std::string last_name(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return name.empty() ? path : name;
}

Json file_at(const std::string& path) {
  Json file = {{"name", last_name(path)}, {"path", path}, {"type_id", kUnknown}};
  if (const size_t slash = path.rfind('/'); slash != std::string::npos && path != "/") {
    file["parent_folder"] = path.substr(0, std::max<size_t>(slash, 1));
  }
  return file;
}

Json process_running(uint32_t pid, const std::string& program) {
  Json process = {{"pid", narrowed(pid)}};
  if (!program.empty()) process.update({{"name", last_name(program)}, {"file", file_at(program)}});
  return process;
}

Json user_of(const Event& event) { return {{"uid", std::to_string(event.uid)}}; }

Json own_process(const Event& event, const std::string& program) {
  Json process = process_running(event.pid, program);
  if (event.pid != 0) process["user"] = user_of(event);
  if (event.ppid != 0) process["parent_process"] = process_running(event.ppid, event.parent_exe);
  // An attachment's event does not say which sandbox the process is in, if any.
  if (!event.is_attached) process["sandbox"] = event.sandbox;
  return process;
}

// The schema has no attribute for a pod's name or namespace.
void add_container(Json& device, const Container& container) {
  Json& object = device["container"] = {{"uid", container.id}, {"name", container.name}};
  if (!container.image.empty()) object["image"] = {{"name", container.image}, {"uid", container.image}};
  if (container.pod.empty()) return;
  object["orchestrator"] = "kubernetes";
  object["tags"] = {{{"name", "pod"}, {"value", container.pod}},
                    {{"name", "namespace"}, {"value", container.pod_namespace}}};
}

Json actor_of(const Event& event) {
  Json actor = {{"app_name", event.sandbox}, {"app_uid", event.sandbox_id}};
  if (event.pid == 0) return actor;
  actor["user"] = user_of(event);
  // Once a program has started, the event's process is the one launched, and its parent is the actor.
  if (!event.is(CORDON_OP_EXEC) || event.decision != CORDON_DECISION_ALLOW) {
    actor["process"] = own_process(event, event.exe);
  } else if (event.ppid != 0) {
    actor["process"] = process_running(event.ppid, event.parent_exe);
  }
  return actor;
}

// From "pid 7" or "/proc/7/environ". The schema demands a pid, so 0 stands for none.
uint32_t pid_named_by(std::string_view target) {
  uint32_t pid = 0;
  for (const std::string_view start : {"pid ", "/proc/"}) {
    if (target.starts_with(start)) std::from_chars(target.begin() + start.size(), target.end(), pid);
  }
  return pid;
}

void add_file(Json& object, const Event& event) {
  object["file"] = file_at(event.target);
  if (!event.destination.empty()) object["file_result"] = file_at(event.destination);
}

void add_process(Json& object, const Event& event) {
  if (!event.is(CORDON_OP_EXEC)) {
    object["process"] = process_running(pid_named_by(event.target), "");
    return;
  }
  object["process"] = own_process(event, event.target);
  if (!event.argv.empty()) object["process"]["cmd_line"] = shell_words(event.argv);
  set(object, "launch_type", {3, "Exec"});
}

void add_connection(Json& object, const Event& event) {
  constexpr Choice kInbound{1, "Inbound"};
  constexpr Choice kOutbound{2, "Outbound"};
  constexpr Choice kLocal{4, "Local"};
  if (event.is(CORDON_OP_SOCKET)) {
    object["src_endpoint"] = {{"hostname", event.host}};
    return;
  }
  Json endpoint;
  Json connection;
  if (event.is(CORDON_OP_UNIX)) {
    endpoint["name"] = event.target;
    connection["protocol_name"] = "unix";
    set(connection, "direction", kLocal);
  } else {
    const EndpointText parts = split_endpoint(event.target);
    const std::string host(parts.host);
    endpoint[parse_address(host) ? "ip" : "hostname"] = host;
    if (!event.name.empty()) endpoint["hostname"] = event.name;
    if (parts.port) endpoint["port"] = *parts.port;
    connection["protocol_name"] = parts.protocol;
    set(connection, "direction", event.is(CORDON_OP_LISTEN) ? kInbound : kOutbound);
  }
  object["dst_endpoint"] = std::move(endpoint);
  object["connection_info"] = std::move(connection);
}

void add_query(Json& object, const Event& event) {
  object["query"] = {{"hostname", event.target}};
  object["src_endpoint"] = {{"hostname", event.host}};
}

void add_request(Json& object, const Event& event) {
  const size_t slash = std::min(event.target.find('/'), event.target.size());
  const uint16_t port = split_endpoint(std::string_view(event.target).substr(0, slash)).port.value_or(443);
  object["dst_endpoint"] = {{"hostname", event.name}, {"port", port}};
  Json& request = object["http_request"];
  request["url"] = {{"hostname", event.name}, {"port", port}, {"path", event.target.substr(slash)}};
  if (object["activity_id"] != kOther) request["http_method"] = event.method();
}

void add_application(Json& object, const Event& event) {
  object["app"] = {{"name", event.sandbox}, {"uid", event.sandbox_id}};
  if (event.op != kStartOp || event.pid == 0) return;
  Json& process = object["actor"]["process"];
  if (!event.argv.empty()) process["cmd_line"] = shell_words(event.argv);
  if (!event.is_attached) process["working_directory"] = event.target;
}

struct EventClass {
  int uid;
  std::string_view name;
  std::string_view category;
  void (*add_subject)(Json&, const Event&);
};

constexpr EventClass kBase{0, "Base Event", "Uncategorized", [](Json&, const Event&) {}};
constexpr EventClass kFile{1001, "File System Activity", "System Activity", add_file};
constexpr EventClass kProcess{1007, "Process Activity", "System Activity", add_process};
constexpr EventClass kNetwork{4001, "Network Activity", "Network Activity", add_connection};
constexpr EventClass kHttp{4002, "HTTP Activity", "Network Activity", add_request};
constexpr EventClass kDns{4003, "DNS Activity", "Network Activity", add_query};
constexpr EventClass kLifecycle{6002, "Application Lifecycle", "Application Activity", add_application};

struct Mapping {
  std::string_view op;
  const EventClass* event_class;
  Choice activity = {kOther, op};
};

// The rest are base events.
constexpr auto kMappings = std::to_array<Mapping>({
    {kOpNames[CORDON_OP_CREATE], &kFile, {1, "Create"}},
    {kOpNames[CORDON_OP_READ], &kFile, {2, "Read"}},
    {kOpNames[CORDON_OP_WRITE], &kFile, {3, "Update"}},
    {kOpNames[CORDON_OP_REMOVE], &kFile, {4, "Delete"}},
    {kOpNames[CORDON_OP_RENAME], &kFile, {5, "Rename"}},
    {kOpNames[CORDON_OP_ATTR], &kFile, {6, "Set Attributes"}},
    {kOpNames[CORDON_OP_MOUNT], &kFile, {12, "Mount"}},
    {kOpNames[CORDON_OP_LINK], &kFile},
    {kOpNames[CORDON_OP_IOCTL], &kFile},
    {kOpNames[CORDON_OP_EXEC], &kProcess, {1, "Launch"}},
    {kOpNames[CORDON_OP_PTRACE], &kProcess, {3, "Open"}},
    {kOpNames[CORDON_OP_INSPECT], &kProcess, {3, "Open"}},
    {kOpNames[CORDON_OP_SIGNAL], &kProcess},
    {kOpNames[CORDON_OP_STEER], &kProcess},
    {kOpNames[CORDON_OP_CONNECT], &kNetwork, {1, "Open"}},
    {kOpNames[CORDON_OP_UNIX], &kNetwork, {1, "Open"}},
    {kOpNames[CORDON_OP_LISTEN], &kNetwork, {7, "Listen"}},
    {kOpNames[CORDON_OP_SOCKET], &kNetwork},
    {kOpNames[CORDON_OP_RESOLVE], &kDns, {1, "Query"}},
    {kStartOp, &kLifecycle, {3, "Start"}},
    {kEndOp, &kLifecycle, {4, "Stop"}},
    {kChangeOp, &kLifecycle, {8, "Update"}},
});

// In the order of the schema's numbers.
constexpr auto kHttpActivities = std::to_array<std::string_view>(
    {"Connect", "Delete", "Get", "Head", "Options", "Post", "Put", "Trace", "Patch"});

Mapping mapping_of(const Event& event) {
  const std::string_view op = event.op;
  if (event.is(CORDON_OP_REQUEST)) {
    for (int id = 1; const std::string_view activity : kHttpActivities) {
      if (upper_case(activity) == event.method()) return {op, &kHttp, {id, activity}};
      id++;
    }
    return {op, &kHttp};
  }
  const auto* found = std::ranges::find(kMappings, op, &Mapping::op);
  return found != kMappings.end() ? *found : Mapping{op, &kBase};
}

struct Outcome {
  std::string_view verb;
  Choice action;
  Choice disposition;
  Choice severity;
};

Outcome outcome_of(const Event& event) {
  if (event.decision == CORDON_DECISION_ALLOW)
    return {"allowed", {1, "Allowed"}, {1, "Allowed"}, kInformational};
  if (event.decision == CORDON_DECISION_AUDIT) return {"would refuse", {3, "Observed"}, {17, "Logged"}, kLow};
  if (event.is_question()) return {"asked about", {3, "Observed"}, {17, "Logged"}, kLow};
  return {event.op == kLimitOp ? "reached" : "refused", {2, "Denied"}, {2, "Blocked"}, kMedium};
}

void add_decision(Json& object, const Event& event) {
  const Outcome outcome = outcome_of(event);
  object["message"] = fmt::format("{} {}", outcome.verb, describe_action(event));
  set(object, "severity", event.quiet ? kInformational : outcome.severity);
  set(object, "action", outcome.action);
  set(object, "disposition", outcome.disposition);
  // A call that Cordon lets through may still fail, so only a refusal has a status.
  if (event.decision == CORDON_DECISION_DENY) set(object, "status", kFailure);
  object["is_alert"] = event.decision == CORDON_DECISION_DENY && !event.quiet;
  object["policy"] = {{"name", event.layer}, {"desc", event.rule}};
}

void add_notice_outcome(Json& object, const Event& event) {
  const bool is_failure = event.op == kProblemOp || (event.op == kHeartbeatOp && !event.is_proven);
  const bool is_loss = event.op == kLostOp || event.op == kGapOp;
  object["message"] = event.op == kLostOp ? fmt::format("{} events were lost", event.count)
                                          : printable(event.rule.empty() ? event.op : event.rule);
  set(object, "severity", is_failure ? kHigh : (is_loss ? kMedium : kInformational));
  set(object, "status", is_failure || is_loss ? kFailure : kSuccess);
  object["is_alert"] = is_failure || is_loss;
}

Json metadata_of(const Event& event) {
  Json metadata = {{"version", kSchemaVersion},
                   {"product", {{"name", "Cordon"}, {"vendor_name", "Cordon"}, {"version", CORDON_VERSION}}},
                   {"profiles", Json::array({"host", "security_control"})},
                   {"event_code", event.op}};
  if (event.container) metadata["profiles"].push_back("container");
  if (!event.sandbox_id.empty()) metadata["correlation_uid"] = event.sandbox_id;
  if (event.seq != 0) metadata["sequence"] = narrowed(event.seq);
  if (event.truncated) metadata["is_truncated"] = true;
  return metadata;
}

// What the schema has no place for, or would round.
Json unmapped_of(const Event& event) {
  Json rest = {{"time_us", event.time_us}};
  if (!event.target.empty()) rest["target"] = event.target;
  if (event.is(CORDON_OP_REQUEST)) {
    rest["method"] = event.method();
  } else if (!event.argv.empty()) {
    rest["argv"] = event.argv;
  }
  for (const auto& [key, name] : {std::pair{"target_hex", &event.target},
                                  {"destination_hex", &event.destination},
                                  {"name_hex", &event.name},
                                  {"exe_hex", &event.exe},
                                  {"parent_exe_hex", &event.parent_exe}}) {
    if (is_utf8(*name)) continue;
    rest[key] = fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(name->begin(), name->end()), ""));
  }
  if (event.count > INT32_MAX) rest["count"] = event.count;
  if (event.seq > INT32_MAX) rest["seq"] = event.seq;
  if (event.is_question()) rest["id"] = event.question_id();
  if (event.quiet) rest["quiet"] = true;
  if (event.is_attached) rest["attached"] = true;
  if (event.has_decision()) rest["confined"] = !event.is_attached || event.is_confined;
  if (event.op == kEndOp) rest["total"] = event.total;
  if (event.op == kHeartbeatOp) rest["proven"] = event.is_proven;
  return rest;
}

}  // namespace

std::string ocsf_line(const Event& event) {
  const auto [op, event_class, activity] = mapping_of(event);
  Json object = {{"time", event.time_us / 1000},
                 {"category_uid", event_class->uid / 1000},
                 {"category_name", event_class->category},
                 {"class_uid", event_class->uid},
                 {"class_name", event_class->name},
                 {"activity_id", activity.id},
                 {"activity_name", activity.caption},
                 {"type_uid", event_class->uid * 100 + activity.id},
                 {"type_name", fmt::format("{}: {}", event_class->name,
                                           activity.id == kOther ? "Other" : activity.caption)}};
  if (event.has_decision()) {
    add_decision(object, event);
  } else {
    add_notice_outcome(object, event);
  }
  if (!event.policy.empty()) object["policy"]["uid"] = event.policy;
  if (event.count != 0) object["count"] = narrowed(event.count);
  object["device"] = {{"hostname", event.host}, {"type_id", kUnknown}};
  if (event.container) add_container(object["device"], event.container);
  if (event.has_decision() || event_class == &kLifecycle || !event.sandbox.empty()) {
    object["actor"] = actor_of(event);
  }
  event_class->add_subject(object, event);
  object["metadata"] = metadata_of(event);
  object["unmapped"] = unmapped_of(event);
  return json_line(object);
}

}  // namespace cordon
