// Reading an administrator's policy, and what it may hold.
#include "policy/load/admin_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/names.h"
#include "base/text.h"
#include "policy/load/loader.h"
#include "policy/model/addresses.h"
#include "policy/model/recording.h"
#include "policy/model/request_rules.h"

namespace cordon {
namespace {

void refuse_relative_path(const Rule& rule) {
  if (!is_relative(rule)) return;
  throw rule.error("a guardrail or an attachment has no working directory, so a path cannot be relative",
                   "Start it with /, with ~ for each user's home, or with /**/ for any folder.");
}

void refuse_host_name(cordon_kind kind, const Rule& rule) {
  if (kind == CORDON_ATTACHMENT || !names_a_host(rule)) return;
  Rule spelled = rule;
  spelled.pattern = rule.text;
  if (parse_destination(spelled).ports != Ports{})
    throw rule.error("a guardrail denies a host name on every port, or not at all", "Leave the port out.");
}

// Nobody would screen a file for an administrator's layer, so it would shut every certificate and
// `.git/config`.
bool needs_launcher(RuleKind kind) {
  return kind == RuleKind::kScreen || kind == RuleKind::kTools || kind == RuleKind::kDenySecretVariables ||
         kind == RuleKind::kAgent || kind == RuleKind::kCredential;
}

void refuse_unfit_key(cordon_kind kind, const Rule& rule) {
  const bool is_guardrail = kind == CORDON_GUARDRAIL;
  switch (rule.kind) {
    case RuleKind::kNetAllow:
    case RuleKind::kNetListen:
    case RuleKind::kUnixConnect:
      if (!is_guardrail || rule.is_from_preset()) return;
      throw rule.error("a guardrail starts from `open`, so this would change nothing",
                       "List what is to be refused, under deny.");
    case RuleKind::kScratch:
      if (is_guardrail) return;
      throw rule.error("nothing is an attachment's own, so it has no scratch folders",
                       "Grant it with write.");
    case RuleKind::kEnvDeny:
    case RuleKind::kHttpDeny:
      if (rule.text.find('\n') != std::string::npos)
        throw rule.error("it holds a line break", "Remove that.");
      if (is_guardrail) return;
      break;
    case RuleKind::kCgroup:
      if (!is_guardrail) return;
      break;
    case RuleKind::kRecord:
      if (is_guardrail || rule.text != "http.request") return;
      break;
    case RuleKind::kNetDeny:
    case RuleKind::kQuiet:
      return;
    default:
      if (is_path_rule(rule.kind) || is_switch(rule.kind)) return;
  }
  throw rule.error(
      is_guardrail ? "a guardrail cannot enforce this key" : "an attachment cannot enforce this key",
      "Remove it, or put it in the policy of a run.");
}

}  // namespace

bool names_a_host(const Rule& rule) {
  if (!is_network_rule(rule.kind)) return false;
  Rule spelled = rule;
  spelled.pattern = rule.text;
  return parse_destination(spelled).entries.empty();
}

std::string path_in(const Rule& rule) try {
  if (rule.kind == RuleKind::kRecord) return parse_recording(rule.text).path;
  return is_path_rule(rule.kind) || rule.kind == RuleKind::kQuiet ? rule.text : "";
} catch (const Error& error) {
  throw rule.error(error.what(), error.hint());
}

bool is_relative(const Rule& rule) {
  const std::string path = path_in(rule);
  const bool may_be_abstract = rule.kind == RuleKind::kUnixConnect || rule.kind == RuleKind::kQuiet;
  const bool is_name =
      takes_names(rule.kind) && path != "." && !path.starts_with("./") && !path.starts_with("../");
  return !path.empty() && !path.starts_with('/') && !path.starts_with('~') && !is_name &&
         !(may_be_abstract && path.starts_with('@'));
}

AdminReading read_admin_policy(cordon_kind kind, std::vector<std::string> names) {
  if (kind == CORDON_GUARDRAIL) names.insert(names.begin(), "open");
  WrittenPolicy written = read_policy(names, {.folder = std::filesystem::current_path(), .homes = {"/root"}});
  AdminReading reading{.files = std::move(written.files)};
  for (Rule& rule : written.rules) {
    if (kind == CORDON_ATTACHMENT && rule.kind == RuleKind::kEnvDeny && rule.is_from_preset()) {
      reading.warnings = {"an attachment starts no command, so a preset's [env] removes no variable"};
      continue;
    }
    if (needs_launcher(rule.kind)) {
      if (rule.is_from_preset()) continue;
      if (rule.kind == RuleKind::kCredential) rule.text = "[[secrets]]";
      throw rule.error("only the launcher of a run can apply this key",
                       "Remove it, or put it in the policy of a run.");
    }
    if (rule.text.find("${") != std::string::npos) {
      if (rule.is_from_preset()) continue;  // A grant, which an unset variable makes void.
      throw rule.error("a guardrail or an attachment has no caller, and so no variables", "Spell it out.");
    }
    refuse_unfit_key(kind, rule);
    refuse_relative_path(rule);
    refuse_host_name(kind, rule);
    if (rule.kind == RuleKind::kAuditOnly) {
      reading.policy.audit = rule.text == "true";
    } else if (rule.kind == RuleKind::kCgroup) {
      reading.policy.cgroup = rule.text;
    } else {
      reading.policy.rules.push_back(std::move(rule));
    }
  }
  return reading;
}

uint32_t judged_operations(cordon_kind kind, const Policy& policy) {
  const auto has = [&policy](RuleKind wanted) { return policy.last(wanted) != nullptr; };
  const bool is_open = std::ranges::any_of(
      policy.rules, [](const Rule& rule) { return rule.origin.starts_with("preset open:"); });
  uint32_t operations = is_open ? 0 : 1U << CORDON_OP_LISTEN;
  if (!is_open || has(RuleKind::kDeny)) operations |= 1U << CORDON_OP_UNIX;
  if (!is_open || has(RuleKind::kDeny) || has(RuleKind::kReadOnly) || has(RuleKind::kProtect) ||
      has(RuleKind::kSecret) || policy.is_on(RuleKind::kProtectHardLinks))
    operations |= kFileOperations | 1U << CORDON_OP_EXEC;
  if (has(RuleKind::kExecDeny)) operations |= 1U << CORDON_OP_EXEC;
  if (!is_open || has(RuleKind::kNetDeny))
    operations |= 1U << CORDON_OP_CONNECT | 1U << CORDON_OP_RESOLVE |
                  (kind == CORDON_GUARDRAIL ? 0 : 1U << CORDON_OP_SOCKET);
  const bool records_requests = (recorded_operations(policy) >> CORDON_OP_REQUEST & 1) != 0;
  if (has(RuleKind::kHttpDeny) || records_requests) operations |= 1U << CORDON_OP_REQUEST;
  return operations;
}

std::vector<std::string> guarded_hosts(const std::vector<Rule>& rules) {
  std::vector<std::string> hosts;
  for (Rule rule : rules) {
    if (rule.kind != RuleKind::kHttpDeny) continue;
    rule.pattern = rule.text;
    if (const std::string host = host_text_of(rule); std::ranges::count(hosts, host) == 0)
      hosts.push_back(host);
  }
  return hosts;
}

bool denies_host_names(const std::vector<Rule>& rules) {
  return std::ranges::any_of(
      rules, [](const Rule& rule) { return rule.kind == RuleKind::kNetDeny && names_a_host(rule); });
}

}  // namespace cordon
