#include "policy/environment.h"

#include "policy/glob.h"

namespace cordon {
namespace {

// `keep` wins, unless a later source denies the variable again.
bool is_denied(const std::vector<const Rule*>& rules, const std::string& name) {
  const Rule* deny = nullptr;
  const Rule* keep = nullptr;
  for (const Rule* rule : rules) {
    if (!glob_matches(rule->pattern, name)) continue;
    if (rule->kind == RuleKind::kGuardedEnv) return true;
    (rule->kind == RuleKind::kEnvDeny ? deny : keep) = rule;
  }
  return deny != nullptr && (keep == nullptr || keep->source < deny->source);
}

}  // namespace

std::vector<std::string> remove_denied_variables(const Policy& policy, Environment& variables) {
  std::vector<const Rule*> rules;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kEnvDeny || rule.kind == RuleKind::kEnvKeep ||
        rule.kind == RuleKind::kGuardedEnv)
      rules.push_back(&rule);
  }
  std::vector<std::string> removed;
  for (const auto& [name, value] : variables) {
    if (is_denied(rules, name)) removed.push_back(name);
  }
  for (const std::string& name : removed) variables.erase(name);
  return removed;
}

void set_variables(const Policy& policy, Environment& variables) {
  for (const Rule& rule : policy.rules) {
    const size_t equals = rule.kind == RuleKind::kEnvSet ? rule.pattern.find('=') : std::string::npos;
    if (equals != std::string::npos)
      variables[rule.pattern.substr(0, equals)] = rule.pattern.substr(equals + 1);
  }
}

}  // namespace cordon
