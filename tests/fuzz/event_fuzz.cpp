// An event whose names a confined program chose, through each writer. Three bytes choose the operation, the
// reason and the decision, and the names follow, parted by commas.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "events/json_writer.h"
#include "events/summary.h"
#include "events/text_writer.h"
#include "fuzz.h"

namespace cordon {
namespace {

Event event_from(std::string_view input) {
  const auto choice = [input](size_t at, size_t count) { return static_cast<uint8_t>(input[at]) % count; };
  std::string_view names = input.substr(3);
  Event event{.decision = static_cast<cordon_decision>(choice(2, kDecisionNames.size())),
              .op = std::string(kOpNames.at(choice(0, kOpNames.size()))),
              .target = take(names, ','),
              .destination = take(names, ','),
              .argv = {take(names, ',')},
              .layer = take(names, ','),
              .rule = take(names, ','),
              .reason = static_cast<cordon_reason>(choice(1, CORDON_REASON_COUNT)),
              .pid = 1,
              .exe = take(names, ',')};
  event.sandbox = names;
  return event;
}

void check_line(std::string_view line) {
  require(line.ends_with('\n') && is_inert(line.substr(0, line.size() - 1)), "an event is one inert line");
}

std::string name_in(const nlohmann::ordered_json& object, const std::string& key) {
  if (!object.contains(key + "_hex")) return object.value(key, "");
  const std::string hex = object.at(key + "_hex");
  std::string name;
  for (size_t at = 0; at < hex.size(); at += 2)
    name += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  return name;
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 3) return;
  const Event event = event_from(input);
  const std::string json = json_line(event);
  for (const std::string& line : {json, run_line(event, false), tail_line(event, false)}) check_line(line);

  require(std::ranges::all_of(json, [](unsigned char byte) { return byte < 0x80; }), "JSON is pure ASCII");
  const auto object = nlohmann::ordered_json::parse(json);
  require(name_in(object, "target") == event.target && name_in(object, "destination") == event.destination &&
              name_in(object, "exe") == event.exe,
          "JSON loses no byte of a path");

  Summary summary;
  summary.add(event);
  const std::vector<std::string> lines = split(summary.text(), '\n');
  require(lines.size() <= 3 && std::ranges::all_of(lines, is_inert), "no name adds a line to the summary");
}

}  // namespace cordon
