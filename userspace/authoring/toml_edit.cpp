#include "authoring/toml_edit.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "policy/import/policy_text.h"
#include "policy/load/secret_entry.h"
#include "policy/load/toml_library.h"
#include "policy/load/toml_reader.h"

namespace cordon {
namespace {

using Contents = std::multiset<std::pair<RuleKind, std::string>>;

Contents contents_of(const std::string& text, const std::string& name) {
  Contents contents;
  for (const Rule& rule : read_toml_policy(text, name).rules) contents.emplace(rule.kind, rule.text);
  return contents;
}

// toml++ counts lines and characters from 1, after a byte-order mark.
size_t offset_of(const std::string& text, const toml::source_position& position) {
  size_t at = text.starts_with("\ufeff") ? 3 : 0;
  for (uint32_t line = 1; line < position.line; line++) at = text.find('\n', at) + 1;
  for (uint32_t column = 1; column < position.column && at < text.size(); column++) {
    for (at++; at < text.size() && (text[at] & 0xc0) == 0x80;) at++;
  }
  return at;
}

std::string inserted(std::string text, const Rule& rule) {
  const std::string end = text.find("\r\n") != std::string::npos ? "\r\n" : "\n";
  if (!text.empty() && !text.ends_with('\n')) text += end;
  if (rule.kind == RuleKind::kCredential) return text + replace_all("\n[[secrets]]\n" + rule.text, "\n", end);
  const std::string_view full_key = kRuleKeys.at(static_cast<size_t>(rule.kind));
  const std::string_view section = full_key.substr(0, full_key.find('.'));
  const std::string item = toml_string(rule.text);
  const std::string assignment = fmt::format("{} = [{}]", full_key.substr(section.size() + 1), item);

  const toml::table document = toml::parse(text);
  if (const toml::array* list = document.at_path(full_key).as_array()) {
    const size_t inside = offset_of(text, list->source().begin) + 1;
    const size_t next = text.find_first_not_of(" \t", inside);
    // A comment after the bracket stays on its line.
    if (text[next] == '#' || text[next] == '\r' || text[next] == '\n')
      return text.insert(text.find('\n', next) + 1, fmt::format("  {},{}", item, end));
    return text.insert(inside, item + (list->empty() ? "" : ", "));
  }
  const toml::table* table = document[section].as_table();
  if (table == nullptr) return text + fmt::format("{0}[{1}]{0}{2}{0}", end, section, assignment);
  const size_t start = offset_of(text, table->source().begin);
  if (text[start] == '[') return text.insert(text.find('\n', start) + 1, assignment + end);
  if (text[start] == '{') return text.insert(start + 1, " " + assignment + (table->empty() ? " " : ","));
  return text.insert(start, fmt::format("{}.{}{}", section, assignment, end));
}

}  // namespace

std::string with_rule(const std::string& text, const std::string& name, Rule rule) {
  if (rule.kind == RuleKind::kCredential) rule.text = SecretEntry::parse(rule.text).lines();
  Contents wanted = contents_of(text, name);
  if (wanted.contains({rule.kind, rule.text})) return text;
  wanted.emplace(rule.kind, rule.text);
  std::string edited = inserted(text, rule);
  if (contents_of(edited, name) != wanted)
    throw Error("cannot find the place for the rule in " + name, "Add it by hand.");
  return edited;
}

}  // namespace cordon
