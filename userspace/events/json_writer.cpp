#include "events/json_writer.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace cordon {
namespace {

using Json = nlohmann::ordered_json;

// JSON cannot hold invalid UTF-8, so such a name also goes out as hex, and nothing is lost.
void add_name(Json& object, const std::string& key, const std::string& name) {
  const Json& value = object[key] = name;
  if (value.dump(-1, ' ', false, Json::error_handler_t::replace) !=
      value.dump(-1, ' ', false, Json::error_handler_t::ignore)) {
    object[key + "_hex"] =
        fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(name.begin(), name.end()), ""));
  }
}

void add_notice(Json& object, const Event& event) {
  object["op"] = event.op;
  if (event.op == kAnswerOp) object["id"] = event.target;
  if (!event.target.empty() && event.op != kAnswerOp) add_name(object, "target", event.target);
  if (!event.argv.empty()) object["argv"] = event.argv;
  if (!event.layer.empty()) object["layer"] = event.layer;
  if (!event.policy.empty()) object["policy"] = event.policy;
  object["message"] = event.rule;
  if (event.pid != 0) object.update({{"pid", event.pid}, {"uid", event.uid}});
  if (event.op == kEndOp) object["total"] = event.total;
  if (event.op == kHeartbeatOp) object["proven"] = event.is_proven;
}

}  // namespace

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json container_json(const Container& container) {
  Json object;
  for (const auto& [key, value] : {std::pair{"id", &container.id},
                                   {"name", &container.name},
                                   {"image", &container.image},
                                   {"pod", &container.pod},
                                   {"namespace", &container.pod_namespace},
                                   {"policy", &container.policy}}) {
    if (!value->empty()) object[key] = *value;
  }
  return object;
}

Json event_json(const Event& event) {
  Json object = {{"version", kEventVersion}, {"time", format_time(event.time_us)}, {"host", event.host},
                 {"sandbox", event.sandbox}, {"sandbox_id", event.sandbox_id},     {"seq", event.seq}};
  if (event.container) object["container"] = container_json(event.container);
  if (event.op == kLostOp) {
    object["op"] = event.op;
  } else if (event.is_notice()) {
    add_notice(object, event);
  } else {
    object["decision"] = kDecisionNames.at(event.decision);
    if (event.is_question()) object["id"] = event.question_id();
    object["op"] = event.op;
    if (event.is(CORDON_OP_REQUEST)) object["method"] = event.method();
    add_name(object, "target", event.target);
    if (!event.destination.empty()) add_name(object, "destination", event.destination);
    if (!event.name.empty()) add_name(object, "name", event.name);
    if (event.is(CORDON_OP_EXEC)) object["argv"] = event.argv;
    if (event.is(CORDON_OP_RENAME) && !event.argv.empty()) object["difference"] = event.argv;
    object["layer"] = event.layer;
    object["rule"] = event.rule;
    if (event.pid != 0) {
      object.update({{"pid", event.pid}, {"ppid", event.ppid}, {"uid", event.uid}});
      add_name(object, "exe", event.exe);
      if (!event.parent_exe.empty()) add_name(object, "parent_exe", event.parent_exe);
    }
    if (event.is_attached) {
      object["confined"] = event.is_confined;
    }
  }
  object["count"] = event.count;
  if (event.quiet) object["quiet"] = true;
  if (event.truncated) object["truncated"] = true;
  return object;
}

std::string json_line(const Event& event) { return json_line(event_json(event)); }

}  // namespace cordon
