#include "policy/import/foreign_paths.h"

#include <fmt/core.h>

#include "base/text.h"
#include "policy/model/glob.h"
#include "policy/model/model.h"

namespace cordon {
namespace {

// These mean something at the start of a rule of ours.
std::string with_plain_start(const std::string& rule) {
  const bool is_home = rule == "~" || rule.starts_with("~/");
  return !is_home && rule.find_first_of("~!@") == 0 ? "./" + rule : rule;
}

// A name with no `**` in it.
std::string translate_name(std::string_view name) {
  std::string glob;
  for (size_t at = 0; at < name.size(); at++) {
    const size_t end = name[at] == '[' ? name.find(']', at + 1) : std::string_view::npos;
    if (end != std::string_view::npos && end > at + 1) {
      std::string members(name.substr(at + 1, end - at - 1));
      if (members[0] == '!' || members[0] == '^') {
        throw Error(
            "srt does not negate with [!...] or [^...], so this matches the very characters that it lists",
            "List the names instead.");
      }
      glob += "[" + members + "]";
      at = end;
    } else {
      glob += name[at] == '*' || name[at] == '?' ? std::string(1, name[at]) : escape_glob(name.substr(at, 1));
    }
  }
  return glob;
}

std::vector<std::string> readings_of_name(std::string name, bool is_last) {
  while (name.find("***") != std::string::npos) name = replace_all(std::move(name), "***", "**");
  const size_t stars = name.find(kAnyDepth);
  if (stars == std::string::npos) return {translate_name(name)};
  if (name == kAnyDepth) return {name};
  if (name.find(kAnyDepth, stars + 2) != std::string::npos)
    throw Error("one name has two **", "Write ** as a name of its own.");
  const std::string before = translate_name(name.substr(0, stars));
  const std::string after = translate_name(name.substr(stars + 2));
  if (before.empty()) return {"**/*" + after};
  if (after.empty()) return {before + (is_last ? "*" : "*/**")};
  return {before + "*" + after, before + "*/**/*" + after};
}

}  // namespace

std::string rule_for_literal(const std::string& path) { return with_plain_start(escape_glob(path)); }

std::vector<std::string> with_stars_across_slashes(const std::string& glob) {
  using Texts = std::vector<std::string>;
  constexpr size_t kMaxReadings = 16;
  Texts readings = {""};
  for (const std::string& name : split(glob, '/')) {
    Texts forms = {""};
    for (size_t at = 0; at < name.size(); at++) {
      const bool is_star = name[at] == '*' && name != kAnyDepth;
      const std::string piece = name.substr(at, name[at] == '\\' ? 2 : 1);
      at += piece.size() - 1;
      for (std::string& form : forms) form += piece;
      for (const std::string& form : is_star ? Texts(forms) : Texts()) forms.push_back(form + "/**/*");
      if (forms.size() * readings.size() > kMaxReadings)
        throw Error("it has too many *", "Write ** where any depth is meant.");
    }
    if (name == "*") forms = {"*/**"};
    Texts longer;
    for (const std::string& reading : readings) {
      for (const std::string& form : forms) longer.push_back(fmt::format("{}/{}", reading, form));
    }
    readings = std::move(longer);
  }
  return readings;
}

std::vector<std::string> rules_for_srt_glob(const std::string& glob) {
  constexpr size_t kMaxReadings = 4;
  if (glob.size() > kMaxRuleBytes) throw Error("it is too long to be a path", "Shorten it.");
  const std::vector<std::string> names = split(glob, '/');
  std::vector<std::string> rules = {glob.starts_with('/') ? "/" : ""};
  for (size_t index = 0; index < names.size(); index++) {
    std::vector<std::string> longer;
    for (const std::string& reading : readings_of_name(names[index], index + 1 == names.size())) {
      for (const std::string& rule : rules)
        longer.push_back(std::string(rule).append(index > 0 ? "/" : "").append(reading));
    }
    if (longer.size() > kMaxReadings)
      throw Error("it has too many ** within names", "Write ** as a name of its own.");
    rules = std::move(longer);
  }
  for (std::string& rule : rules) rule = with_plain_start(rule);
  return rules;
}

}  // namespace cordon
