#include "policy/import/translation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "policy/load/presets.h"
#include "policy/model/addresses.h"

namespace cordon {
namespace {

std::vector<Rule> base_rules() { return std::ranges::find(presets(), "base", &Preset::name)->source().rules; }

}  // namespace

Translation::Translation(const std::string& file) : draft_{.heading = {"Imported from " + file}} {
  draft_.add(RuleKind::kWrite, "${CORDON_TMPDIR}", "the command's TMPDIR, in place of a /tmp of its own");
  draft_.add(RuleKind::kEnvDeny, "*", "it inherits no variables");
  // The original's command is never root, or has another /etc.
  for (const Rule& rule : base_rules()) {
    if (rule.kind == RuleKind::kDeny || rule.kind == RuleKind::kQuiet) draft_.add(rule.kind, rule.text);
  }
}

void Translation::add(RuleKind kind, const JsonSetting& from, std::string text) {
  if (draft_.entries.size() > kMaxRules)
    throw from.error(fmt::format("is past the {} rules that a policy holds", kMaxRules), "Use fewer.");
  draft_.entries.push_back({{.kind = kind, .text = std::move(text), .origin = from.place()}});
}

void Translation::allow_address(const JsonSetting& from, std::string text) {
  const Destination meant = parse_destination({RuleKind::kNetAllow, text, from.place(), 0, text});
  if (std::ranges::any_of(meant.entries, [](const cordon_address_rule& entry) {
        return (entry.scopes & ~(CORDON_REMOTE4 | CORDON_REMOTE6)) != 0;
      }))
    return note(from, "is left out: here it would reach this machine's own services, or its link");
  add(RuleKind::kNetAllow, from, std::move(text));
}

void Translation::add_working_folder(const JsonSetting& from) {
  add(RuleKind::kWrite, from, ".");
  draft_.extends = {"credentials"};
  for (const Rule& rule : base_rules()) {
    if (rule.kind == RuleKind::kProtect || rule.kind == RuleKind::kProtectExcept)
      draft_.add(rule.kind, rule.text);
  }
  note(from, "now means the folder that you run it in, less its secrets and what programs outside obey");
}

void Translation::note(const JsonSetting& about, std::string_view text) {
  const std::string line = fmt::format("{} {}", about.place(), text);
  if (notes_.empty() || notes_.back() != line) notes_.push_back(line);
}

std::vector<Rule> Translation::rules() const {
  std::vector<Rule> all;
  std::ranges::transform(draft_.entries, std::back_inserter(all), &PolicyText::Entry::rule);
  return all;
}

std::string Translation::text() const {
  PolicyText whole = draft_;
  whole.heading.insert(whole.heading.end(), notes_.begin(), notes_.end());
  std::set<std::pair<RuleKind, std::string>> written;
  std::erase_if(whole.entries, [&written](const PolicyText::Entry& entry) {
    return entry.rule.kind != RuleKind::kEnvSet && !written.emplace(entry.rule.kind, entry.rule.text).second;
  });
  return to_toml(whole);
}

void refuse_unknown_keys(const JsonSetting& setting, std::string_view known) {
  for (const std::string& key : setting.keys()) {
    if (!has_word(known, key))
      throw setting[key].error("is an unknown key, and may be a restriction", "Correct or remove it.");
  }
}

Error no_equal(const JsonSetting& setting, std::string_view why, std::string hint) {
  return setting.error(fmt::format("has no equal in Cordon: {}", why), std::move(hint));
}

std::string plain_absolute_path(const JsonSetting& setting) {
  const std::string path = setting.text();
  std::vector<std::string> names = split(path, '/');
  if (!path.starts_with('/') || std::ranges::count(names, "..") != 0)
    throw setting.error(fmt::format("\"{:.200}\" is not a full Linux path", path),
                        "Start it at /, with no .. in it.");
  std::erase(names, ".");
  return fmt::format("/{}", fmt::join(names, "/"));
}

}  // namespace cordon
