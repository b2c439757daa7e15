#include "worker/policies.h"

#include <fmt/core.h>

#include <climits>
#include <fstream>
#include <set>

#include "policy/load/admin_policy.h"
#include "policy/model/glob.h"
#include "policy/model/limits.h"
#include "policy/model/network_rules.h"
#include "policy/model/recording.h"
#include "policy/resolve/implied_network_rules.h"
#include "worker/policy_hash.h"

namespace cordon {
namespace {

// The rules after a change. What was sealed stays so, since a replaced policy's files may be used again. A
// denial that stays keeps what it matched, since the sandbox may have removed a link that led there.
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
  const auto has_agent = [&given](std::string_view name) {
    return std::ranges::any_of(
        given, [name](const Rule& rule) { return rule.kind == RuleKind::kAgent && rule.pattern == name; });
  };
  for (const Rule& rule : old.rules) {
    // Only the launcher could work these out.
    if (rule.origin == kLauncherOrigin ||
        (rule.origin.starts_with(kLoginOrigin) && has_agent(rule.origin.substr(kLoginOrigin.size())))) {
      given.push_back(rule);
      continue;
    }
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

// The sandbox's network rules under their own numbers, no file but the resolver's two, and no socket but
// its launcher's and its proxies'.
PackedRules rules_for_gateway(const Policy& whole) {
  Policy policy;
  for (const Rule& rule : whole.rules) {
    const bool is_kept = (is_network_rule(rule.kind) && rule.kind != RuleKind::kNetListen) ||
                         is_proxy_rule(rule.kind) || rule.kind == RuleKind::kGatewayRead ||
                         rule.kind == RuleKind::kGuardedNames || diverts_host(rule.kind) ||
                         rule.kind == RuleKind::kHttpOpaque ||
                         (rule.kind == RuleKind::kRecord && rule.pattern == kOpNames[CORDON_OP_REQUEST]);
    Rule& copy = policy.rules.emplace_back(is_kept ? rule : Rule{RuleKind::kEnvKeep});
    if (copy.kind == RuleKind::kGatewayRead) copy.kind = RuleKind::kRead;
    if (rule.kind == RuleKind::kGatewaySocket)
      copy = {RuleKind::kUnixConnect, rule.text, rule.origin, 0, rule.pattern};
  }
  for (const Rule& rule : whole.rules) {
    if (rule.kind != RuleKind::kSocketProxy) continue;
    const std::string path = rule.pattern.substr(rule.pattern.find(' ') + 1);
    policy.rules.push_back({RuleKind::kUnixConnect, path, rule.origin, 0, escape_glob(path)});
  }
  return policy.rules;
}

// The sandbox's gateway checks a guardrail's host names, and hears those that are to be asked about.
void ask_for_gateway(Policy& policy, const char* origin, bool even_without_grants) {
  const Rule mark{.kind = RuleKind::kGuardedNames,
                  .origin = origin,
                  .pattern = even_without_grants ? kEvenWithoutGrants : ""};
  if (const Rule* last = policy.last(mark.kind);
      last == nullptr || (*last != mark && last->origin != kListenerOrigin))
    policy.rules.push_back(mark);
  add_implied_network_rules(policy, {.resolver = read_resolver_settings(std::ifstream(kResolvConf))},
                            policy.rules.size());
}

void divert_guarded_hosts(Policy& policy, const std::vector<std::string>& hosts) {
  for (const std::string& host : hosts) {
    const Rule mark{RuleKind::kGuardedHost, host, kBuiltIn, 0, host};
    if (std::ranges::count(policy.rules, mark) == 0) policy.rules.push_back(mark);
  }
}

// The kernel gave its paths, so they hold no link to resolve.
void add_grant(Policy& policy, const CompileRequest& request) {
  uint32_t source = 0;
  for (const Rule& rule : policy.rules) source = std::max(source, rule.source);
  for (Rule& rule : parse_rule_flags(request.grant)) {
    rule.origin = request.is_brief ? kBriefOrigin : kAnswerOrigin;
    rule.source = source + 1;
    rule.pattern = rule.text;
    if (rule.pattern.size() > 1 && rule.pattern.starts_with('/') && rule.pattern.ends_with('/'))
      rule.pattern.pop_back();
    policy.rules.push_back(std::move(rule));
  }
}

bool is_brief(const Rule& rule) { return rule.origin == kBriefOrigin; }

// A launcher may have looked for them before they were published.
void require_guarded(const Policy& policy, const std::string& variable) {
  if (std::ranges::none_of(policy.rules, [&](const Rule& rule) {
        return rule.kind == RuleKind::kGuardedEnv && rule.pattern == variable;
      }))
    throw Error("the guardrails have just been loaded or changed", "Start the command again.");
}

PolicyFacts facts_of(const Policy& policy, uint32_t kind) {
  check_size(policy);
  PolicyFacts facts{.hash = hash_of(policy.rules)};
  constexpr std::array kLimits = {RuleKind::kMemory, RuleKind::kPids, RuleKind::kCpus, RuleKind::kTime};
  for (const Rule& rule : policy.rules) {
    if (!is_limit(rule.kind)) continue;
    const size_t index = std::ranges::find(kLimits, rule.kind) - kLimits.begin();
    facts.limits.at(index) = parse_limit(rule);
    facts.limit_rules.at(index) = rule.label();
  }
  const NetworkRules network(policy);
  facts.has_proxy = network.needs_gateway() && !network.proxies().empty();
  const uint32_t judged =
      kind == CORDON_SANDBOX ? 0 : judged_operations(static_cast<cordon_kind>(kind), policy);
  const bool concerns_gateway =
      kind == CORDON_GUARDRAIL
          ? policy.last(RuleKind::kNetDeny) != nullptr || (judged >> CORDON_OP_REQUEST & 1) != 0
          : network.needs_gateway() &&
                (kind == CORDON_SANDBOX || policy.last(RuleKind::kGatewayRead) != nullptr);
  if (concerns_gateway) facts.gateway_rules = rules_for_gateway(policy);
  facts.only_audits = policy.is_on(RuleKind::kAuditOnly);
  facts.lacks_names = network.lacks_names();
  facts.brief_rules = std::ranges::count_if(policy.rules, is_brief);
  if (kind == CORDON_SANDBOX) return facts;
  facts.guarded_hosts = guarded_hosts(policy.rules);
  facts.denies_names = denies_host_names(policy.rules) || !facts.guarded_hosts.empty();
  facts.judged = judged;
  facts.heard = facts.judged | recorded_operations(policy);
  return facts;
}

}  // namespace

MountTable mount_table_of(const MountTexts& mounts) {
  MountTable former;
  for (const std::string& text : mounts.former) former = MountTable::parse(text).with_former_names(former);
  MountTable table = MountTable::parse(mounts.mountinfo);
  return mounts.former.empty() ? table : table.with_former_names(former);
}

CompiledPolicy compile_for_daemon(const CompileRequest& request, TableCache& cache) {
  Policy policy{request.rules.unpack()};
  for (const std::string& variable : request.guarded_variables) require_guarded(policy, variable);
  if (request.earlier)
    policy.rules = changed_rules({request.earlier->unpack()}, std::move(policy.rules), request.replaces);
  if (request.drops_brief_rules) std::erase_if(policy.rules, is_brief);
  divert_guarded_hosts(policy, request.guarded_hosts);
  if (request.has_guarded_names)
    ask_for_gateway(policy, kBuiltIn, request.only_audits || policy.is_on(RuleKind::kAuditOnly));
  if (request.asks && NetworkRules(policy).lacks_names()) ask_for_gateway(policy, kListenerOrigin, true);
  if (!request.grant.empty()) add_grant(policy, request);
  CompiledPolicy compiled{{.facts = facts_of(policy, request.kind)}};
  if (request.earlier || request.has_guarded_names || request.asks || request.drops_brief_rules ||
      !request.grant.empty())
    compiled.reply.rules = policy.rules;
  if (const auto& table = request.table) {
    PatchedTable patched = cache.compile(policy, mount_table_of(table->mounts),
                                         {table->serials, request.kind != CORDON_SANDBOX});
    compiled.reply.patch = std::move(patched.patch);
    compiled.base = std::move(patched.base);
  }
  compiled.policy = std::move(policy);
  return compiled;
}

CompileReply resolve_for_daemon(const ResolveRequest& request, int root) {
  constexpr size_t kMaxClaimed = 2;
  Viewpoint viewpoint{
      fmt::format("/proc/self/fd/{}", root), request.homes, {}, request.user, request.is_container};
  if (viewpoint.homes.empty()) viewpoint.homes = every_home(viewpoint.root);
  for (const std::string& home : request.claimed_homes) {
    if (home.starts_with('/') && home.size() < PATH_MAX && viewpoint.claimed_homes.size() < kMaxClaimed)
      viewpoint.claimed_homes.push_back(home);
  }
  Policy policy = resolve_admin_policy(static_cast<cordon_kind>(request.kind), request.policy, viewpoint);
  if (request.earlier)
    policy.rules = changed_rules({request.earlier->unpack()}, std::move(policy.rules), true);
  return {PackedRules(policy.rules), facts_of(policy, request.kind)};
}

}  // namespace cordon
