#include "events/json_writer.h"

#include <fmt/ranges.h>

#include "base/utf8.h"
#include "events/event_fields.h"

namespace cordon {
namespace {

using Json = nlohmann::ordered_json;

// JSON cannot hold invalid UTF-8, so such a name also goes out as hex, and nothing is lost.
void add_exact_bytes(Json& object, const std::string& key) {
  const std::string name = object[key];
  if (is_utf8(name)) return;
  object[key + "_hex"] =
      fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(name.begin(), name.end()), ""));
}

}  // namespace

std::string json_line(const Json& value) {
  return value.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
}

Json container_json(const Container& container) {
  Json object;
  for (const auto& [key, member] : kContainerFields) {
    if (!(container.*member).empty()) object[key] = container.*member;
  }
  return object;
}

Json event_json(const Event& event) {
  Json object;
  for (const EventField& field : event_fields()) {
    Json value = field.value(event);
    if (value.is_null()) continue;
    object[field.key] = std::move(value);
    if (field.type == EventField::Type::kName) add_exact_bytes(object, field.key);
  }
  return object;
}

std::string json_line(const Event& event) { return json_line(event_json(event)); }

}  // namespace cordon
