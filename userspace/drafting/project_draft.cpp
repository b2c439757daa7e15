#include "drafting/project_draft.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "drafting/registries.h"
#include "policy/glob.h"
#include "policy/loader.h"
#include "policy/presets.h"
#include "policy/toml_reader.h"

namespace cordon {
namespace {

bool has_any(const std::string& folder, std::initializer_list<const char*> names) {
  return std::ranges::any_of(
      names, [&folder](const char* name) { return access(join_path(folder, name).c_str(), F_OK) == 0; });
}

bool has(const Draft& draft, const std::string& preset) {
  return std::ranges::count(draft.extends, preset) != 0;
}

// Such a preset brings `workspace` and grants of its own, which must not widen a narrower policy at a
// repository's wish. There, only the rest of its rules are taken.
void add_language(Draft& draft, const std::string& preset, const Context& context) {
  if (has(draft, preset)) return;
  const std::vector<Rule> rules = load_policy({draft.extends}, context).rules;
  const auto is_from = [](const Rule& rule, const std::string& name) {
    return rule.origin.starts_with("preset " + name + ":");
  };
  if (std::ranges::any_of(rules, [&](const Rule& rule) { return is_from(rule, "workspace"); }) &&
      std::ranges::none_of(
          rules, [&](const Rule& rule) { return rule.is_written_by_user() || is_from(rule, "strict"); })) {
    draft.extends.push_back(preset);
    return;
  }
  for (const Rule& rule :
       read_toml_policy(std::ranges::find(presets(), preset, &Preset::name)->text, preset).rules) {
    if (!is_file_grant(rule.kind)) draft.add(rule.kind, rule.text, "as in the preset " + preset);
  }
}

void add_hosts(Draft& draft, const std::vector<PackageRegistry>& registries) {
  for (const PackageRegistry& registry : registries)
    draft.add(RuleKind::kNetAllow, registry.host,
              fmt::format("{}, from {}", registry.setting, registry.source));
}

std::string as_literal(const std::string& text) {
  return replace_all(replace_all(replace_all(text, "\\", "\\\\"), "$", "\\$"), "{", "\\{");
}

void add_node(ProjectDraft& project, const Context& context) {
  Draft& draft = project.policy;
  const NpmSettings npm = npm_settings(context);
  add_hosts(draft, npm.registries);
  if (npm.registries.empty())
    draft.heading.emplace_back(
        "npm did not say which registry you use. Add it with: cordon allow --save --net HOST:443");
  if (npm.registries.empty() || !has_any(context.homes.front(), {".npmrc"})) return;
  const std::string copy = join_path(parent_path(project_policy_path(context)), "policy.npmrc");
  project.files[copy] = npm.npmrc;
  draft.add(RuleKind::kRead, escape_glob(copy), "~/.npmrc without its tokens");
  draft.add(RuleKind::kEnvSet, "npm_config_userconfig=" + as_literal(copy));
  draft.heading.emplace_back(
      "If your registry needs a log-in, remove npm_config_userconfig below, and add ~/.npmrc to read.");
}

void suggest_presets(Draft& draft, const Context& context) {
  for (const auto& [program, preset] :
       {std::pair("claude", "claude-code"), {"codex", "codex"}, {"gemini", "gemini"}}) {
    if (!has(draft, preset) && find_on_path(program, X_OK))
      draft.heading.push_back(fmt::format(
          "To run {} here, add \"{}\" to extends. It can then use that agent's log-in.", program, preset));
  }
  if (!has(draft, "git") && has_any(context.folder, {".git"}))
    draft.heading.emplace_back(
        R"(To fetch and push through your ssh agent, add "git" to extends, and allow the host's port 22.)");
}

}  // namespace

ProjectDraft draft_for_project(std::vector<std::string> extends, const Context& context) {
  ProjectDraft project;
  Draft& draft = project.policy = {
      .heading =
          {fmt::format("`cordon run` uses this policy in {}.", context.folder),
           "`cordon presets NAME` shows what a preset gives, and `cordon allow --save` adds a rule here."},
      .extends = std::move(extends)};
  if (has(draft, "node") || has_any(context.folder, {"package.json"})) {
    add_language(draft, "node", context);
    add_node(project, context);
  }
  if (has(draft, "python") ||
      has_any(context.folder, {"pyproject.toml", "requirements.txt", "setup.py", "Pipfile"})) {
    add_language(draft, "python", context);
    add_hosts(draft, python_registries(context));
  }
  if (has_any(context.folder, {".husky"}))
    draft.add(RuleKind::kProtect, ".husky", "git runs these hooks outside the sandbox");
  if (has_any(context.folder, {".pre-commit-config.yaml"}))
    draft.add(RuleKind::kProtect, ".pre-commit-config.yaml", "git runs what it lists outside the sandbox");
  suggest_presets(draft, context);
  return project;
}

}  // namespace cordon
