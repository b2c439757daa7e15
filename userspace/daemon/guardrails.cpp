#include "daemon/guardrails.h"

#include <fmt/format.h>

#include <climits>
#include <fstream>

#include "automaton/table_cache.h"
#include "policy/implied_network_rules.h"
#include "policy/recording.h"

namespace cordon {

std::vector<Guardrail> GuardrailSet::resolve(pid_t launcher, uid_t user,
                                             const std::vector<std::string>& claimed_homes,
                                             const std::vector<Guardrail>& earlier) const {
  constexpr size_t kMaxClaimed = 2;
  Viewpoint viewpoint{fmt::format("/proc/{}/root", launcher), homes, {}, user};
  for (const std::string& home : claimed_homes) {
    if (home.starts_with('/') && home.size() < PATH_MAX && viewpoint.claimed_homes.size() < kMaxClaimed)
      viewpoint.claimed_homes.push_back(home);
  }
  std::vector<Guardrail> resolved;
  for (const AdminPolicy& policy : policies) {
    std::vector<Rule> rules = resolve_admin_policy(policy, viewpoint).rules;
    const auto old = std::ranges::find(earlier, policy.name, &Guardrail::name);
    if (old != earlier.end()) rules = changed_rules(old->rules->policy, std::move(rules), true);
    const bool is_same =
        old != earlier.end() && old->audit == policy.audit && old->rules->policy.rules == rules;
    resolved.push_back(
        is_same ? *old : Guardrail::from({new_overseer_id(), policy.name, policy.audit, std::move(rules)}));
  }
  return resolved;
}

std::vector<Rule> GuardrailSet::launch_rules() const {
  std::vector<Rule> rules;
  for (const AdminPolicy& policy : policies) {
    if (denies_host_names(policy.rules)) rules.push_back({.kind = RuleKind::kGuardedNames});
    for (const Rule& rule : policy.rules) {
      if (rule.kind == RuleKind::kEnvDeny && !policy.audit)
        rules.push_back({.kind = RuleKind::kGuardedEnv, .pattern = rule.text});
    }
  }
  return rules;
}

void GuardrailSet::require_launch_rules(const std::vector<Rule>& rules) const {
  for (const Rule& needed : launch_rules()) {
    const auto is_it = [&needed](const Rule& rule) {
      return rule.kind == needed.kind && rule.pattern == needed.pattern;
    };
    if (needed.kind == RuleKind::kGuardedEnv && std::ranges::none_of(rules, is_it))
      throw Error("the guardrails have just been loaded or changed", "Start the command again.");
  }
}

std::vector<Rule> with_gateway_for(const std::vector<Guardrail>& guardrails, std::vector<Rule> rules,
                                   bool only_audits) {
  if (std::ranges::none_of(guardrails,
                           [](const Guardrail& one) { return denies_host_names(one.rules->policy.rules); }))
    return rules;
  Policy policy{std::move(rules)};
  const Rule mark{
      .kind = RuleKind::kGuardedNames, .origin = kBuiltIn, .pattern = only_audits ? kEvenWithoutGrants : ""};
  if (const Rule* last = policy.last(mark.kind); last == nullptr || *last != mark)
    policy.rules.push_back(mark);
  add_implied_network_rules(policy, {.resolver = read_resolver_settings(std::ifstream(kResolvConf))},
                            policy.rules.size());
  return std::move(policy.rules);
}

Overseer compile_overseer(cordon_kind kind, uint64_t id, bool audit, const Policy& policy,
                          const MountTable& mounts, Bindings bindings) {
  bindings.oversees = true;
  const uint32_t judged = judged_operations(kind, policy);
  return {{.audit = audit ? CORDON_AUDITING : CORDON_ENFORCING,
           .kind = kind,
           .judged = judged,
           .heard = judged | recorded_operations(policy),
           .id = id},
          compile_remembering(policy, mounts, bindings)};
}

std::string describe_policy(const Revision& revision) {
  constexpr size_t kMaxNameBytes = 512;
  std::string text = fmt::format("policy {:.12}", revision.hash);
  if (!revision.names.empty())
    text += fmt::format(" ({})", fmt::format("{}", fmt::join(revision.names, ", ")).substr(0, kMaxNameBytes));
  for (const Guardrail& guardrail : revision.guardrails)
    text += fmt::format(", {} {:.12}{}", guardrail.layer(), guardrail.rules->hash,
                        guardrail.audit ? " (audit)" : "");
  return text;
}

}  // namespace cordon
