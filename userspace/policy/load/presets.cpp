#include "policy/load/presets.h"

#include <utility>

namespace cordon {

Source Preset::source() const {
  std::string_view rest = strings;
  const auto take = [&rest](size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); };
  Source read;
  for (const Entry& entry : extends)
    read.extends.push_back({std::string(take(entry.text)), std::string(take(entry.origin))});
  read.rules.reserve(rules.size());
  for (const Entry& entry : rules) {
    Rule& rule = read.rules.emplace_back();
    rule.kind = entry.kind;
    rule.text = take(entry.text);
    rule.origin = take(entry.origin);
    if (entry.reason != 0) rule.reason = take(entry.reason);
  }
  return read;
}

}  // namespace cordon
