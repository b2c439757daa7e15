#include "policy/implied_rules.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/paths.h"
#include "policy/glob.h"
#include "policy/implied_network_rules.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

void seal(std::vector<Rule>& added, const std::string& path, LinkMemory* links) {
  for (const std::string& reading : resolve_links(path, links)) {
    added.push_back(
        {.kind = RuleKind::kSealed, .text = path, .origin = kBuiltIn, .pattern = escape_glob(reading)});
  }
}

void protect_link_target(std::vector<Rule>& added, const Rule& rule, const std::string& path,
                         LinkMemory* links) {
  try {
    const std::vector<std::string> readings = resolve_links(path, links);
    for (size_t index = 1; index < readings.size(); index++) {
      added.push_back(rule);
      added.back().pattern = escape_glob(readings[index]);
    }
  } catch (const Error&) {
    // A loop leads to no file that could be obeyed, and a repository must not be able to stop a run.
    return;
  }
}

// A protected name that is a symlink is obeyed through its target. Searching whole trees would make the
// start slow, so this looks in the places where programs do: the top of the workspace, and home.
void protect_link_targets(std::vector<Rule>& added, const Rule& rule, const std::set<std::string>& tops,
                          LinkMemory* links) {
  constexpr size_t kMaxEntries = 200;
  if (!rule.pattern.starts_with("/**/")) return;
  // "*.git" is also ".git".
  const std::string name = example_of(rule.pattern);
  for (const std::string& top : tops) {
    const std::string path = join_path(top, name);
    protect_link_target(added, rule, path, links);
    if (is_known_missing(path, links)) continue;
    std::error_code failure;
    size_t seen = 0;
    for (fs::directory_iterator entry(path, failure);
         !failure && entry != fs::directory_iterator() && seen < kMaxEntries;
         entry.increment(failure), seen++) {
      if (entry->is_symlink(failure)) protect_link_target(added, rule, entry->path(), links);
    }
  }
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

std::string configuration_folder(const std::string& home) { return join_path(home, ".config/cordon"); }

void add_unprotected_folders(std::vector<Rule>& added, const Policy& policy) {
  if (policy.protects_own()) return;
  for (const char* folder : {"/**/node_modules", "/**/site-packages"})
    added.push_back({.kind = RuleKind::kUnprotected, .text = folder, .origin = kBuiltIn, .pattern = folder});
}

void add_implied_rules(Policy& policy, const std::vector<std::string>& policy_files, const Context& context) {
  std::vector<Rule> added;
  std::set<std::string> tops = {context.folder, resolve_links(context.homes.front(), context.links).back()};
  if (const auto git = context.variables.find(kGitFolderVariable);
      git != context.variables.end() && !git->second.empty()) {
    tops.insert(parent_path(git->second));
  }
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kProtect) protect_link_targets(added, rule, tops, context.links);
  }
  add_unprotected_folders(added, policy);
  added.insert(added.end(), context.launch_rules.begin(), context.launch_rules.end());
  mark_private_folders(added, context);
  for (const char* folder : {kConfigurationFolder, kStateFolder, kRunFolder})
    seal(added, folder, context.links);
  for (const std::string& home : context.homes) seal(added, configuration_folder(home), context.links);
  for (const std::string& file : policy_files) seal(added, file, context.links);
  for (const std::string& program : context.own_programs) seal(added, program, context.links);
  std::ranges::move(added, std::back_inserter(policy.rules));
  add_implied_network_rules(policy, context);
}

}  // namespace cordon
