#include "events/json_writer.h"

#include <fmt/format.h>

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

}  // namespace

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

std::string json_line(const Event& event) {
  Json object = {{"version", kEventVersion}, {"time", format_time(event.time_us)}, {"host", event.host},
                 {"sandbox", event.sandbox}, {"sandbox_id", event.sandbox_id},     {"seq", event.seq}};
  if (event.op == kLostOp) {
    object["op"] = event.op;
  } else {
    object["decision"] = kDecisionNames.at(event.decision);
    object["op"] = event.op;
    add_name(object, "target", event.target);
    if (!event.destination.empty()) add_name(object, "destination", event.destination);
    if (!event.name.empty()) add_name(object, "name", event.name);
    if (event.is(CORDON_OP_EXEC)) object["argv"] = event.argv;
    object["layer"] = event.layer;
    object["rule"] = event.rule;
    if (event.pid != 0) {
      object.update({{"pid", event.pid}, {"ppid", event.ppid}, {"uid", event.uid}});
      add_name(object, "exe", event.exe);
    }
  }
  object["count"] = event.count;
  if (event.quiet) object["quiet"] = true;
  if (event.truncated) object["truncated"] = true;
  return json_line(object);
}

}  // namespace cordon
