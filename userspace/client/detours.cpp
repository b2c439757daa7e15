#include "client/detours.h"

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "policy/glob.h"

namespace cordon {
namespace {

struct Store {
  const char* variable;
  const char* in_home;
  const char* in_tmpdir;
};

// Granting these instead would let a sandbox plant packages and commands for the user to run later.
constexpr std::array kStores = {Store{"npm_config_cache", ".npm", "npm-cache"},
                                Store{"PIP_CACHE_DIR", ".cache/pip", "pip-cache"},
                                Store{"HISTFILE", ".bash_history", "history"}};

bool is_covered(const Policy& policy, const std::string& path, RuleKind kind) {
  return std::ranges::any_of(
      policy.rules, [&](const Rule& rule) { return rule.kind == kind && covers(rule.pattern, path); });
}

// A grant lifts a denial only by spelling the path out.
bool is_shut(const Policy& policy, const std::string& path) {
  return is_covered(policy, path, RuleKind::kDeny) &&
         std::ranges::none_of(policy.rules, [&](const Rule& rule) {
           return is_file_grant(rule.kind) && rule.pattern == escape_glob(path);
         });
}

// With no registry to ask, npm's audit, update check and log-in file would only cause refusals. With one,
// the refusal of ~/.npmrc must be seen: without that file, npm may fetch from the wrong registry.
void quieten_npm(Environment& variables, const Policy& policy, const std::string& home,
                 const std::string& tmpdir) {
  if (std::ranges::any_of(policy.rules, [](const Rule& rule) { return rule.kind == RuleKind::kNetAllow; }))
    return;
  variables.emplace("npm_config_audit", "false");
  variables.emplace("npm_config_update_notifier", "false");
  if (is_shut(policy, join_path(home, ".npmrc")))
    variables.emplace("npm_config_userconfig", join_path(tmpdir, "npmrc"));
}

}  // namespace

void add_detours(Environment& variables, const Policy& policy, const std::string& home,
                 const std::string& tmpdir) {
  for (const Store& store : kStores) {
    const auto given = variables.find(store.variable);
    if (given != variables.end() && !given->second.starts_with('/')) continue;
    const std::string path = given != variables.end() ? given->second : join_path(home, store.in_home);
    if (!is_covered(policy, path, RuleKind::kWrite) || is_shut(policy, path)) {
      variables[store.variable] = join_path(tmpdir, store.in_tmpdir);
    }
  }
  quieten_npm(variables, policy, home, tmpdir);
}

}  // namespace cordon
