#include "policy/import/sandbox_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "base/text.h"
#include "policy/import/foreign_paths.h"
#include "policy/load/presets.h"
#include "policy/model/glob.h"
#include "policy/resolve/resolve.h"

namespace cordon {
namespace {

constexpr const char* kAlwaysUnwritable =
    ".gitconfig .gitmodules .bashrc .bash_profile .zshrc .zprofile .profile .ripgreprc .mcp.json .vscode "
    ".idea "
    ".claude/commands .claude/agents .git/hooks";

bool is_masked(const JsonSetting& entry) {
  if (!entry["mode"]) throw entry.error("has no mode", R"(Add "mode": "deny" or "mask".)");
  return entry["mode"].is_set_to("mask", "deny");
}

}  // namespace

void refuse_if_given(const JsonSetting& setting) {
  if (setting.says_something())
    throw setting.error("cannot be honoured by Cordon", "Remove it if you can do without it.");
}

void SandboxSettings::add(RuleKind kind, const JsonSetting& from, std::string text, std::string reason) {
  if (imported_.rules.size() + imported_.reopened.size() > kMaxRules)
    throw from.error(fmt::format("is past the {} rules that a policy holds", kMaxRules),
                     "Cover many with one folder or glob.");
  const bool reopens = kind == RuleKind::kRead && text != "/";
  (reopens ? imported_.reopened : imported_.rules)
      .push_back(
          {.kind = kind, .text = std::move(text), .origin = from.place(), .reason = std::move(reason)});
}

void SandboxSettings::add_glob(RuleKind kind, const JsonSetting& from, const std::string& glob) {
  std::vector<std::string> rules;
  try {
    rules = rules_for_srt_glob(glob);
  } catch (const Error& error) {
    throw from.error(fmt::format("\"{:.200}\": {}", glob, error.what()), error.hint());
  }
  // Whoever denies app/[id] means the folder of that name, too.
  if (is_path_denial(kind) && glob.find_first_of("*?") == std::string::npos &&
      rule_for_literal(glob) != rules[0])
    rules.push_back(rule_for_literal(glob));
  for (std::string& rule : rules) add(kind, from, std::move(rule));
}

void SandboxSettings::add_path(RuleKind kind, const JsonSetting& entry) {
  if (entry.is_object()) entry.note_unknown_keys("path literal", imported_.warnings);
  const std::string path = entry.is_object() ? entry["path"].text() : entry.text();
  if (path.empty()) throw entry.error("names no path", "Remove it.");
  if (path.starts_with('$') || path.starts_with('%')) {
    imported_.warnings.push_back(
        fmt::format("{}: variables are not expanded, so \"{:.200}\" is a name in the working directory",
                    entry.place(), path));
  }
  for (const std::string& reading : anchor_(path, is_path_denial(kind))) {
    if (entry.is_object() && entry["literal"].flag()) {
      add(kind, entry, rule_for_literal(reading));
    } else {
      add_glob(kind, entry, reading);
    }
  }
}

void SandboxSettings::read_filesystem(const JsonSetting& files) {
  files.note_unknown_keys(
      "denyRead allowRead allowWrite denyWrite allowGitConfig disabled default allowManagedReadPathsOnly",
      imported_.warnings);
  add(RuleKind::kRead, files, "/");
  if (files["disabled"].flag()) return add(RuleKind::kWrite, files["disabled"], "/");
  if (files["default"].is_set_to("allow", "deny")) add(RuleKind::kWrite, files["default"], "/");
  for (const auto& [key, kind] : {std::pair("denyRead", RuleKind::kDeny),
                                  {"allowRead", RuleKind::kRead},
                                  {"allowWrite", RuleKind::kWrite},
                                  {"denyWrite", RuleKind::kReadOnly}}) {
    for (const JsonSetting& entry : files[key].items()) add_path(kind, entry);
  }
  // Beside the grants, so that none of them lifts these.
  for (const std::string& name : split(kAlwaysUnwritable, ' ')) add(RuleKind::kProtect, files, name);
  if (!files["allowGitConfig"].flag()) add(RuleKind::kProtect, files["allowGitConfig"], ".git/config");
}

void SandboxSettings::read_credentials(const JsonSetting& settings, bool has_file_rules) {
  const JsonSetting credentials = settings["credentials"];
  credentials.note_unknown_keys("files envVars allowPlaintextInject awsPairs sigv4", imported_.warnings);
  for (const JsonSetting& entry : credentials["files"].items()) {
    if (!has_file_rules)
      throw entry.error("denies a file, though filesystem.disabled lifts all file rules",
                        "Remove one of the two.");
    if (is_masked(entry) && add_masked(entry, settings)) continue;
    add_firmly([&] { add_path(RuleKind::kDeny, entry["path"]); });
  }
  for (const JsonSetting& entry : credentials["envVars"].items()) {
    if (is_masked(entry) && add_masked(entry, settings)) continue;
    add(RuleKind::kEnvDeny, entry, escape_glob(entry["name"].text()));
  }
}

void SandboxSettings::read(const JsonSetting& settings, const std::string& more_keys) {
  settings.note_unknown_keys(
      "default network filesystem credentials ignoreViolations enableWeakerNestedSandbox "
      "enableWeakerNetworkIsolation "
      "allowNestedUserNamespaces allowAppleEvents ripgrep mandatoryDenySearchDepth allowPty seccomp "
      "bwrapPath socatPath "
      "javaAgentJarPath windows git " +
          more_keys,
      imported_.warnings);
  if (settings["default"].is_set_to("allow", "deny")) {
    throw settings["default"].error(R"(is "allow", which srt honours on macOS only)",
                                    R"(Set filesystem.default to "allow" instead.)");
  }
  read_filesystem(settings["filesystem"]);
  read_credentials(settings, !settings["filesystem"]["disabled"].flag());
  read_network(settings["network"]);
  for (const std::string& command : settings["ignoreViolations"].keys()) {
    for (const JsonSetting& target : settings["ignoreViolations"][command].items())
      imported_.hidden_targets[command].push_back(target.text());
  }
}

void SandboxSettings::add_firmly(const std::function<void()>& add_denials) {
  const size_t first = imported_.rules.size();
  add_denials();
  std::ranges::copy_if(std::span(imported_.rules).subspan(first), std::back_inserter(firm_denials_),
                       [](const Rule& rule) { return rule.kind == RuleKind::kDeny; });
}

void SandboxSettings::warn_left_out(const Rule& grant, const Rule& denial) {
  imported_.warnings.push_back(
      fmt::format("{}: \"{}\" is left out, since {} denies it", grant.origin, grant.text, denial.origin));
}

Error SandboxSettings::too_many_to_compare(const Rule& grant) {
  return grant.error("there are too many grants and denials to compare",
                     "Cover many with one folder or glob.");
}

void SandboxSettings::drop_grants_under_firm_denials(const Context& context) {
  std::vector<Rule> denials;
  for (const Rule& denial : firm_denials_)
    std::ranges::move(resolve_rule(denial, context), std::back_inserter(denials));
  size_t comparisons = 0;
  const auto is_beaten = [&](const Rule& grant) {
    if (!is_file_grant(grant.kind) || denials.empty()) return false;
    comparisons += denials.size();
    if (comparisons > kMaxComparisons) throw too_many_to_compare(grant);
    const std::string path = split_pattern(resolve_rule(grant, context).at(0).pattern).literal;
    const auto denial =
        std::ranges::find_if(denials, [&path](const Rule& each) { return covers(each.pattern, path); });
    if (denial != denials.end()) warn_left_out(grant, *denial);
    return denial != denials.end();
  };
  std::erase_if(imported_.rules, is_beaten);
  std::erase_if(imported_.reopened, is_beaten);
}

void SandboxSettings::finish(const Context& context) {
  fit_reopening_globs(context);
  drop_grants_under_firm_denials(context);
  std::set<std::string> writable;
  for (const Rule& rule : imported_.rules) {
    if (rule.kind == RuleKind::kWrite) writable.insert(rule.text);
  }
  // srt keeps its devices and temporary folder whatever is denied, and here a later denial would beat the
  // preset's grant.
  std::vector<Rule> kept;
  const Source preset = std::ranges::find(presets(), "srt", &Preset::name)->source();
  for (const Rule& grant : preset.rules) {
    const std::string path = grant.text.starts_with('$') ? "/tmp/" + grant.text : grant.text;
    if (is_file_grant(grant.kind) && path.starts_with('/') &&
        std::ranges::any_of(imported_.rules, [&path](const Rule& denial) {
          const std::string folder = denial.text.ends_with("/**") ? parent_path(denial.text) : denial.text;
          return denial.kind == RuleKind::kDeny && path != folder &&
                 (folder == "/" || path.starts_with(folder + "/"));
        })) {
      kept.push_back(grant);
    }
  }
  // A writable root is readable too.
  std::erase_if(imported_.rules, [&](const Rule& rule) {
    const bool is_tied = rule.kind == RuleKind::kDeny &&
                         rule.origin.find("filesystem.denyRead") != std::string::npos &&
                         writable.contains(rule.text) && !has_wildcard(rule.text);
    if (is_tied)
      imported_.warnings.push_back(
          fmt::format("{}: \"{}\" is writable, and so readable too", rule.origin, rule.text));
    return is_tied;
  });
  std::ranges::move(kept, std::back_inserter(imported_.rules));
}

Imported read_srt_settings(std::string_view text, const std::string& name, const Context& context) {
  Imported imported;
  const JsonSetting settings = JsonSetting::parse(text, name, imported.warnings);
  if (settings["sandbox"] || settings["permissions"]) {
    throw settings.error("has the form of Claude Code's settings, not srt's",
                         "Use `cordon import --from claude`.");
  }
  SandboxSettings reader(imported,
                         [](const std::string& path, bool /*is_denial*/) { return std::vector{path}; });
  reader.read(settings, "");
  reader.finish(context);
  return imported;
}

}  // namespace cordon
