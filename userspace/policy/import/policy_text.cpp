#include "policy/import/policy_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/utf8.h"

namespace cordon {
namespace {

constexpr size_t kWidth = 110;

std::string item_of(const Rule& rule) {
  if (rule.reason.empty()) return toml_string(rule.text);
  return fmt::format("{{ rule = {}, reason = {} }}", toml_string(rule.text), toml_string(rule.reason));
}

std::string remark(const std::string& comment) { return comment.empty() ? "" : "  # " + printable(comment); }

std::string list_of(std::string_view key, const std::vector<const PolicyText::Entry*>& entries) {
  std::vector<std::string> items;
  bool has_comment = false;
  for (const PolicyText::Entry* entry : entries) {
    items.push_back(item_of(entry->rule));
    has_comment |= !entry->comment.empty();
  }
  const std::string line = fmt::format("{} = [{}]", key, fmt::join(items, ", "));
  if (entries.size() == 1) return line + remark(entries[0]->comment) + "\n";
  if (!has_comment && line.size() <= kWidth) return line + "\n";

  std::string text = fmt::format("{} = [", key);
  size_t room = 0;
  for (size_t index = 0; index < items.size(); index++) {
    const std::string& comment = entries[index]->comment;
    const size_t width = items[index].size() + 2;
    if (width > room || !comment.empty()) {
      text += "\n ";
      room = kWidth - 1;
    }
    text += fmt::format(" {},{}", items[index], remark(comment));
    room = comment.empty() ? room - std::min(room, width) : 0;
  }
  return text + "\n]\n";
}

}  // namespace

void PolicyText::add(RuleKind kind, std::string text, std::string comment) {
  if (std::ranges::any_of(
          entries, [&](const Entry& entry) { return entry.rule.kind == kind && entry.rule.text == text; }))
    return;
  entries.push_back({{.kind = kind, .text = std::move(text)}, std::move(comment)});
}

std::string toml_string(const std::string& text) {
  if (!is_utf8(text))
    throw Error(fmt::format("a policy file cannot hold {}, which is not UTF-8", text),
                "Name its folder, or write ? for such a character.");
  const bool is_plain = printable(text) == text;
  if (is_plain && text.find_first_of("\\\"") != std::string::npos && text.find('\'') == std::string::npos)
    return "'" + text + "'";
  if (is_plain) return nlohmann::json(text).dump();
  // TOML has JSON's escapes, but for the pairs that stand for one character.
  std::string quoted = "\"";
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    for (end = at + 1; end < text.size() && (text[end] & 0xc0) == 0x80;) end++;
    const std::string character = nlohmann::json(text.substr(at, end - at)).dump(-1, ' ', end - at < 4);
    quoted += character.substr(1, character.size() - 2);
  }
  return quoted + "\"";
}

std::string to_toml(const PolicyText& draft) {
  std::string text;
  for (const std::string& line : draft.heading)
    text += fmt::format("#{}{}\n", line.empty() ? "" : " ", printable(line));
  std::vector<std::string> names;
  std::ranges::transform(draft.extends, std::back_inserter(names), toml_string);
  text += fmt::format("version = 1\nextends = [{}]\n", fmt::join(names, ", "));

  for (const std::string_view section :
       {"files.", "exec.", "network.", "http.", "unix.", "env.", "limits.", "audit."}) {
    std::string body;
    for (size_t kind = 0; kind < kRuleKeys.size(); kind++) {
      if (!kRuleKeys.at(kind).starts_with(section)) continue;
      const std::string_view key = kRuleKeys.at(kind).substr(section.size());
      std::vector<const PolicyText::Entry*> entries;
      for (const PolicyText::Entry& entry : draft.entries) {
        if (entry.rule.kind == static_cast<RuleKind>(kind)) entries.push_back(&entry);
      }
      if (entries.empty()) continue;
      if (is_switch(static_cast<RuleKind>(kind))) {
        body += fmt::format("{} = {}{}\n", key, entries.back()->rule.text, remark(entries.back()->comment));
        continue;
      }
      body += static_cast<RuleKind>(kind) == RuleKind::kProxy || is_limit(static_cast<RuleKind>(kind))
                  ? fmt::format("{} = {}{}\n", key, toml_string(entries.back()->rule.text),
                                remark(entries.back()->comment))
                  : list_of(key, entries);
    }
    if (!body.empty()) text += fmt::format("\n[{}]\n{}", section.substr(0, section.size() - 1), body);
  }
  for (const PolicyText::Entry& entry : draft.entries) {
    if (entry.rule.kind == RuleKind::kCredential) text += "\n[[secrets]]\n" + entry.rule.text;
  }
  return text;
}

}  // namespace cordon
