#include "daemon/revision.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "control/messages.h"
#include "policy/limits.h"

namespace cordon {

Revision::Revision(uint32_t revision_number, std::vector<Rule> rules, std::vector<std::string> policy_names)
    : number(revision_number), policy{std::move(rules)}, names(std::move(policy_names)) {
  constexpr size_t kMaxQuietRules = 100;
  if (NetworkRules network(policy); network.needs_gateway()) gateway_rules = std::move(network);
  for (const Rule& rule : policy.rules) {
    if (std::max({rule.text.size(), rule.origin.size(), rule.pattern.size(), rule.reason.size()}) >
        4 * kMaxRuleBytes) {
      throw Error("a rule is too long once it is expanded", "Shorten it.");
    }
    if (is_limit(rule.kind)) parse_limit(rule);
    if (rule.kind != RuleKind::kQuiet) continue;
    // Each is tried on every event.
    if (quiet_rules.size() == kMaxQuietRules) {
      throw rule.error(fmt::format("a policy holds at most {} quiet rules", kMaxQuietRules),
                       "Merge them with globs.");
    }
    quiet_rules.push_back(&rule);
  }
}

size_t Revision::bytes() const {
  size_t total = Setting{.policies = names}.bytes();
  for (const Rule& rule : policy.rules)
    total += sizeof(rule) + rule.text.size() + rule.origin.size() + rule.pattern.size() + rule.reason.size();
  return total;
}

std::vector<Rule> changed_rules(const Policy& old, std::vector<Rule> given, bool replaces) {
  if (!replaces) {
    given.insert(given.begin(), old.rules.begin(), old.rules.end());
    return given;
  }
  std::set<std::pair<RuleKind, std::string>> patterns;
  std::map<std::pair<RuleKind, std::string>, size_t> denials;
  for (size_t index = 0; index < given.size(); index++) {
    if (!is_path_denial(given[index].kind)) continue;
    patterns.emplace(given[index].kind, given[index].pattern);
    denials[{given[index].kind, given[index].text}] = index;
  }
  for (const Rule& rule : old.rules) {
    const auto again = denials.find({rule.kind, rule.text});
    if ((rule.kind != RuleKind::kSealed && again == denials.end()) ||
        !patterns.emplace(rule.kind, rule.pattern).second)
      continue;
    Rule kept = again != denials.end() ? given[again->second] : rule;
    kept.pattern = rule.pattern;
    given.push_back(std::move(kept));
  }
  return given;
}

}  // namespace cordon
