#include "compiler/review.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/symlinks.h"
#include "policy/model/glob.h"
#include "policy/model/hazards.h"
#include "policy/model/network_rules.h"

namespace cordon {

std::vector<std::string> find_risky_rules(const Policy& policy) {
  // Comparing every pair of 10,000 rules would slow the start.
  constexpr size_t kMaxProtections = 200;
  std::vector<std::pair<const Rule*, std::string>> protections;
  for (const Rule& rule : policy.rules) {
    if (rule.kind != RuleKind::kProtect || protections.size() == kMaxProtections) continue;
    const std::string last = rule.pattern.substr(rule.pattern.rfind('/'));
    protections.emplace_back(&rule, has_wildcard(last) ? "" : last);
  }
  std::vector<std::string> warnings;
  if (std::ranges::all_of(policy.rules, [](const Rule& rule) { return rule.source == 0; }))
    warnings.emplace_back(
        R"(the policy is empty, so no command can run; start it with extends = ["workspace"])");
  for (const Rule& rule : policy.rules) {
    if (!rule.unfollowed_link.empty()) {
      warnings.push_back(
          fmt::format("{} does not follow the symlink {}, which a sandbox or a repository could have made; "
                      "give the real path if you mean it",
                      rule.label(), rule.unfollowed_link));
    }
    if (!rule.is_written_by_user()) continue;
    if (const std::string_view hazard = hazard_of(rule); !hazard.empty()) {
      warnings.push_back(fmt::format("{} gives away the host: {}", rule.label(), hazard));
    }
    if (rule.kind != RuleKind::kWrite) continue;
    for (const auto& [protection, last_name] : protections) {
      if (protection->source < rule.source && rule.pattern.find(last_name) != std::string::npos &&
          covers(protection->pattern, split_pattern(rule.pattern).literal)) {
        warnings.push_back(
            fmt::format("{} lifts the protection of {}, which programs outside the sandbox run or obey",
                        rule.label(), protection->text));
        break;
      }
    }
  }
  return warnings;
}

std::vector<std::string> find_missing_paths(const Policy& policy, size_t max_checked) {
  constexpr size_t kMaxNamed = 3;
  std::set<std::string_view> made;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kMkdir) made.insert(rule.pattern);
  }
  std::vector<std::string> warnings;
  size_t checked = 0;
  size_t missing = 0;
  // Flags come last, and are the likeliest to hold a slip.
  for (auto rule = policy.rules.rbegin(); rule != policy.rules.rend() && checked < max_checked; ++rule) {
    if (rule->kind != RuleKind::kRead || !rule->is_written_by_user() || !rule->unfollowed_link.empty())
      continue;
    // srt passes over a missing path in silence, so its settings list all that any machine might have.
    if (has_wildcard(rule->text) || rule->text.find("${") != std::string::npos ||
        rule->origin.find("filesystem.allowRead") != std::string::npos || made.contains(rule->pattern))
      continue;
    checked++;
    const std::string path = unescape_glob(rule->pattern);
    if (access(path.c_str(), F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR) || ++missing > kMaxNamed)
      continue;
    warnings.push_back(fmt::format("{} names {}, which does not exist; if it may come later, end it with /**",
                                   rule->label(), path));
  }
  std::ranges::reverse(warnings);
  if (missing > kMaxNamed)
    warnings.push_back(fmt::format("the same goes for {} more of the paths to read", missing - kMaxNamed));
  return warnings;
}

std::vector<std::string> find_idle_rules(const Policy& policy, const Explainer& explainer) {
  std::vector<std::string> warnings;
  for (const Rule& rule : policy.rules) {
    if (!rule.is_written_by_user() || !is_path_rule(rule.kind) || !rule.pattern.starts_with('/')) continue;
    if (rule.pattern.find('[') != std::string::npos && has_wildcard(rule.pattern) &&
        access(rule.pattern.c_str(), F_OK) == 0) {
      warnings.push_back(fmt::format(
          R"({} is a glob, and misses the file of that very name; write \[ to mean it)", rule.label()));
    }
    if (!is_file_grant(rule.kind)) continue;
    const std::string example = example_of(rule.pattern);
    const cordon_state state = explainer.state_of(example);
    const bool reads = rule.kind == RuleKind::kRead;
    const bool applies = (state.access & (reads ? +CORDON_READ : CORDON_WRITE | CORDON_SCRATCH)) != 0;
    if (const Rule* denial =
            policy.blamed(reads ? state.read_rule : state.write_rule, example, explainer.mounts());
        !applies && denial != nullptr) {
      warnings.push_back(
          fmt::format("{} can never apply to {}: {} beats it", rule.label(), example, denial->label()));
    } else if (!reads && (state.access & CORDON_SEALED) != 0) {
      warnings.push_back(
          fmt::format("{} can never apply: Cordon's own files are never writable", rule.label()));
    }
  }
  return warnings;
}

static std::string doubt_about_web_rule(const Rule& rule, const NetworkRules& rules, const Policy& policy) {
  const WebHost host = WebHost::of(rule);
  if (!rule.is_written_by_user() || has_wildcard(host.name) || host.ports.first != host.ports.last) return "";
  const Ruling whole = rules.on_whole_host(host.name, host.ports.first);
  if (rule.kind == RuleKind::kSecretHost && !rules.on_name(host.name, host.ports.first).allows()) {
    return fmt::format("{}: {} may go to {}, which no rule allows; a secret grants nothing", rule.origin,
                       rule.text, host.name);
  }
  if (rule.kind != RuleKind::kHttpAllow || whole.reason == CORDON_NO_GRANT) return "";
  return fmt::format("{} {}: {} {}", rule.label(), whole.allows() ? "limits nothing" : "can never apply",
                     policy.numbered(whole.rule)->label(),
                     whole.allows() ? "grants every request" : "beats it");
}

std::vector<std::string> find_weak_network_rules(const Policy& policy) {
  const auto wide = std::ranges::find_if(policy.rules, [](const Rule& rule) {
    return rule.kind == RuleKind::kNetAllow &&
           (parse_destination(rule).name == "*" || rule.pattern.find("/0") != std::string::npos);
  });
  const NetworkRules rules(policy);
  std::vector<std::string> warnings;
  for (const Rule& rule : policy.rules) {
    if (is_request_rule(rule.kind) || rule.kind == RuleKind::kSecretHost) {
      if (std::string warning = doubt_about_web_rule(rule, rules, policy); !warning.empty())
        warnings.push_back(std::move(warning));
    }
    if (rule.kind != RuleKind::kNetDeny && rule.kind != RuleKind::kNetAllow) continue;
    const Destination destination = parse_destination(rule);
    if (destination.name.empty() || destination.name == "*") continue;
    if (rule.kind == RuleKind::kNetDeny && wide != policy.rules.end()) {
      warnings.push_back(
          fmt::format("{} hides only the name: the host can still be reached by address, under {}",
                      rule.label(), wide->label()));
    }
    const Ports& ports = destination.ports;
    const Ruling first = rules.on_name(destination.name, ports.first, ports.protocols);
    if (rule.kind == RuleKind::kNetAllow && first.reason == CORDON_DENIED &&
        parse_destination(*policy.numbered(first.rule)).ports.covers(ports)) {
      warnings.push_back(
          fmt::format("{} can never apply: {} beats it", rule.label(), policy.numbered(first.rule)->label()));
    }
  }
  return warnings;
}

std::vector<std::string> find_doubtful_rules(const Policy& policy) {
  std::vector<std::string> warnings = find_risky_rules(policy);
  std::ranges::move(find_missing_paths(policy), std::back_inserter(warnings));
  std::ranges::move(find_idle_rules(policy, Explainer(policy, MountTable::of_this_process())),
                    std::back_inserter(warnings));
  std::ranges::move(find_weak_network_rules(policy), std::back_inserter(warnings));
  return warnings;
}

void refuse_unfit_workspace(const Policy& policy, const Context& context) {
  const auto grant = std::ranges::find_if(policy.rules, [](const Rule& rule) {
    return rule.kind == RuleKind::kWrite && rule.text == "." && rule.is_from_preset();
  });
  if (grant == policy.rules.end()) return;
  const auto unfit = [&](std::string_view cause) {
    return Error(fmt::format("{} would make {} writable, {}",
                             grant->origin.substr(0, grant->origin.find(':')), context.folder, cause),
                 "Change to a project's folder, or choose another policy with -p.");
  };
  if (context.folder == "/") throw unfit("which is everything");
  for (const std::string& home : context.homes) {
    if (path_beneath(resolve_links(home).back(), context.folder)) throw unfit("which holds your whole home");
  }
  // The preset's own grant would lift its denial of a folder above.
  const auto is_over_folder = [&](const Rule& rule) { return covers(rule.pattern, context.folder); };
  for (const Rule& denial : policy.rules) {
    if (denial.kind != RuleKind::kDeny || !is_over_folder(denial)) continue;
    const bool is_lifted = std::ranges::any_of(policy.rules, [&](const Rule& rule) {
      // `strict` hides home, and grants the working directory beside that.
      const bool is_meant = rule.is_written_by_user() || rule.source == denial.source;
      return is_file_grant(rule.kind) && is_meant && rule.source >= denial.source && is_over_folder(rule) &&
             covers(denial.pattern, split_pattern(rule.pattern).literal);
    });
    if (!is_lifted) throw unfit("which is denied by " + denial.label());
  }
}

}  // namespace cordon
