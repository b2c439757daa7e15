#include "policy/resolve/implied_rules.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/symlinks.h"
#include "base/text.h"
#include "policy/model/coverage.h"
#include "policy/model/glob.h"
#include "policy/resolve/agents.h"
#include "policy/resolve/git_rules.h"
#include "policy/resolve/implied_network_rules.h"
#include "policy/resolve/links.h"
#include "policy/resolve/tools.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

void seal(std::vector<Rule>& added, const std::string& path, LinkMemory* links) {
  for (const std::string& reading : resolve_links(path, links)) {
    added.push_back(
        {.kind = RuleKind::kSealed, .text = path, .origin = kBuiltIn, .pattern = escape_glob(reading)});
  }
}

void cover_link_target(std::vector<Rule>& added, const Rule& rule, const std::string& path,
                       LinkMemory* links) {
  const std::vector<std::string> readings = readings_despite_loops(path, links);
  for (size_t index = 1; index < readings.size(); index++)
    added.emplace_back(rule).pattern = escape_glob(readings[index]);
}

// A protected or secret name that is a symlink is used through its target. Searching whole trees would make
// the start slow, so this looks in the places where programs do: the top of the workspace, and home.
void cover_link_targets(std::vector<Rule>& added, const Rule& rule, const std::set<std::string>& tops,
                        LinkMemory* links) {
  constexpr size_t kMaxEntries = 200;
  if (!rule.pattern.starts_with("/**/")) return;
  // "*.git" is also ".git".
  std::string_view names = std::string_view(rule.pattern).substr(std::string_view("/**/").size());
  std::string_view first = take_piece(names, '/');
  if (first.starts_with("*.")) first.remove_prefix(1);
  const auto lacks_it = [&](const std::string& top) { return links->lacks(top, first); };
  if (links != nullptr && first.find_first_of("*?[\\") == std::string_view::npos &&
      std::ranges::all_of(tops, lacks_it))
    return;
  const std::string name = example_of(rule.pattern);
  for (const std::string& top : tops) {
    const std::string path = join_path(top, name);
    if (is_known_missing(path, links)) continue;
    cover_link_target(added, rule, path, links);
    if (rule.kind != RuleKind::kProtect || is_known_missing(path, links)) continue;
    for (const std::string& link : links_in(path, kMaxEntries))
      cover_link_target(added, rule, join_path(path, link), links);
  }
}

// `.env.local` may lead to `config/local.conf`. A folder named like a secret holds none for that.
void cover_linked_secrets(std::vector<Rule>& added, const Policy& policy, const Context& context) {
  for (const std::string& link : context.project_links) {
    if (struct stat status{}; stat(link.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) continue;
    for (const Rule& rule : policy.rules) {
      if ((rule.kind == RuleKind::kSecret || rule.kind == RuleKind::kScreen) && is_name_at_any_depth(rule) &&
          glob_matches(rule.text, link.substr(link.rfind('/') + 1)))
        cover_link_target(added, rule, link, context.links);
    }
  }
}

// Many keep their settings in a folder of dotfiles, and link to them.
void hide_linked_settings(std::vector<Rule>& added, const Context& context) {
  for (const std::string& link : context.linked_settings) {
    const std::string target = readings_despite_loops(link, context.links).back();
    if (!context.is_too_wide(target) && !target.starts_with("/nix/"))
      added.push_back({RuleKind::kAbsent, link, kBuiltIn, 0, escape_glob(target)});
  }
}

// A run that could write all of home may have linked `~/.fonts` to `~/.ssh`. With no source, a grant lifts
// nothing.
void weaken_linked_grants(Policy& policy, const Context& context) {
  const std::string home = escape_glob(context.real_home);
  for (Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kRead && rule.text.starts_with("~/") && rule.is_from_preset() &&
        rule.pattern != home + rule.text.substr(1) &&
        leads_into_denial(policy, context.real_home + rule.text.substr(1),
                          split_pattern(rule.pattern).literal))
      rule.source = 0;
  }
}

// `git init` hides no repository where there is none.
void mark_new_repository(std::vector<Rule>& added, const Context& context) {
  struct stat status {};
  const std::string dot_git = join_path(context.folder, ".git");
  if (context.project.has_dot_git || lstat(dot_git.c_str(), &status) == 0) return;
  const std::string pattern = escape_glob(dot_git);
  added.push_back({RuleKind::kFresh, pattern, kBuiltIn, 0, pattern});
}

// A folder moved into this run's private folder, or another's, would be removed with it, denied files and
// all.
void mark_private_folders(std::vector<Rule>& added, const Context& context) {
  std::set<std::string> parents = {"/tmp"};
  if (const auto own = context.variables.find(kTmpdirVariable); own != context.variables.end()) {
    parents.insert(parent_path(own->second));
  }
  for (const std::string& parent : parents) {
    std::string pattern = join_path(escape_glob(parent), kTmpdirPrefix);
    for (size_t digit = 0; digit < kTmpdirDigits; digit++) pattern += "[0-9a-f]";
    added.push_back({.kind = RuleKind::kDisposable, .text = pattern, .origin = kBuiltIn, .pattern = pattern});
  }
}

}  // namespace

void add_unprotected_folders(std::vector<Rule>& added, const Policy& policy) {
  if (policy.protects_own()) return;
  for (const char* folder : kUnprotectedFolders)
    added.push_back(
        {.kind = RuleKind::kProtectExcept, .text = folder, .origin = kBuiltIn, .pattern = folder});
}

void add_implied_rules(Policy& policy, const std::vector<std::string>& policy_files, const Context& context) {
  weaken_linked_grants(policy, context);
  std::vector<Rule> added = rules_from_git_config(policy, context);
  std::ranges::move(rules_for_agents(policy, context), std::back_inserter(added));
  const std::set<std::string> project = {context.folder, context.project.top};
  std::set<std::string> tops = project;
  tops.insert(context.real_home);
  if (const auto git = context.variables.find(kGitFolderVariable);
      git != context.variables.end() && !git->second.empty()) {
    tops.insert(parent_path(git->second));
  }
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kProtect) cover_link_targets(added, rule, tops, context.links);
    if (rule.kind == RuleKind::kSecret) cover_link_targets(added, rule, project, context.links);
  }
  cover_linked_secrets(added, policy, context);
  // With no source, these lift no denial.
  for (const std::string& tool :
       policy.is_on(RuleKind::kTools) ? find_tools(context) : std::set<std::string>())
    added.push_back({RuleKind::kRead, tool, policy.last(RuleKind::kTools)->origin, 0, escape_glob(tool),
                     "one of your tools"});
  if (policy.last(RuleKind::kAbsent) != nullptr) hide_linked_settings(added, context);
  if (policy.last(RuleKind::kProtect) != nullptr) mark_new_repository(added, context);
  if (const std::string& guard = context.git_guard; !guard.empty() && !is_readable(policy, guard))
    added.push_back({RuleKind::kRead, guard, kBuiltIn, 0, escape_glob(guard)});
  add_unprotected_folders(added, policy);
  added.insert(added.end(), context.launch_rules.begin(), context.launch_rules.end());
  mark_private_folders(added, context);
  for (const char* folder : {kConfigurationFolder, kStateFolder, kRunFolder})
    seal(added, folder, context.links);
  for (const std::string& home : context.homes) seal(added, configuration_folder(home), context.links);
  seal(added, writable_places_file(context.homes.front()), context.links);
  for (const std::string& file : policy_files) seal(added, file, context.links);
  for (const std::string& program : context.own_programs) seal(added, program, context.links);
  std::ranges::move(added, std::back_inserter(policy.rules));
  add_implied_network_rules(policy, context);
}

}  // namespace cordon
