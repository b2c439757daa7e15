#include "policy/model/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/paths.h"
#include "base/text.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

bool is_plain_read_only(const Rule& rule) {
  return rule.kind == RuleKind::kReadOnly && !has_wildcard(rule.pattern);
}

// Of those that share the number of `first`. Among read-only rules the nearest, since a grant that lifts it
// lifts those above it too.
const Rule* covering(const Policy& policy, const Rule& first, std::vector<std::string> names) {
  for (const bool folds : {false, true}) {
    std::map<ptrdiff_t, const Rule*> by_distance;
    for (std::string& name : names) {
      if (folds) name = fold_name(name);
      for (const Rule& rule : policy.rules) {
        if (rule.kind != first.kind || rule.source != first.source ||
            !(is_name_at_any_depth(rule) || is_plain_read_only(rule)) ||
            !(folds ? covers(fold_name(rule.pattern), name) : covers(rule.pattern, name)))
          continue;
        if (is_name_at_any_depth(rule)) return &rule;
        by_distance.emplace(std::ranges::count(name, '/') - std::ranges::count(rule.pattern, '/'), &rule);
      }
    }
    if (!by_distance.empty()) return by_distance.begin()->second;
  }
  return is_name_at_any_depth(first) ? &first : nullptr;
}

}  // namespace

bool is_name_at_any_depth(const Rule& rule) {
  return takes_names(rule.kind) && rule.pattern.starts_with("/**/");
}

bool SharedNumbers::include(const Rule& rule) {
  constexpr ptrdiff_t kMostApart = 16;
  if (!is_plain_read_only(rule)) return is_name_at_any_depth(rule);
  const auto [known, is_new] = has_many_read_only_.try_emplace(rule.source);
  if (is_new) {
    known->second = std::ranges::count_if(policy_.rules, [&rule](const Rule& other) {
                      return other.source == rule.source && is_plain_read_only(other);
                    }) > kMostApart;
  }
  return known->second;
}

std::string_view Rule::key() const {
  return kRuleKeys.at(static_cast<size_t>(is_recording(kind) ? RuleKind::kRecord : kind));
}

std::string Rule::label() const {
  return fmt::format("{} {} {}{}", origin, key(), text, reason.empty() ? "" : ": " + reason);
}

Error Rule::error(std::string_view cause, std::string hint) const {
  // A NUL would end the message early.
  const std::string shown = replace_all(text, std::string_view("\0", 1), "\\0");
  return Error(fmt::format("{}: {} \"{:.200}\": {}", origin, key(), shown, cause), std::move(hint));
}

const Rule* Policy::last(RuleKind kind) const {
  const auto found = std::ranges::find(rules.rbegin(), rules.rend(), kind, &Rule::kind);
  return found != rules.rend() ? &*found : nullptr;
}

bool Policy::is_on(RuleKind a_switch) const {
  const Rule* rule = last(a_switch);
  return rule != nullptr && rule->pattern == "true";
}

const Rule* Policy::numbered(size_t number) const {
  return number >= 1 && number <= rules.size() ? &rules[number - 1] : nullptr;
}

const Rule* Policy::blamed(size_t number, const std::string& path, const MountTable& mounts) const {
  const Rule* first = numbered(number);
  if (first != nullptr && SharedNumbers(*this).include(*first))
    return covering(*this, *first, mounts.aliases_of(path));
  const size_t start = first != nullptr && is_path_rule(first->kind) ? first->pattern.find("/**/") : 0;
  if (start == 0 || start == std::string::npos || covers(first->pattern, path)) return first;
  const std::string_view tail = std::string_view(first->pattern).substr(start);
  const std::string escaped = escape_glob(path);
  const auto twin = std::ranges::find_if(rules, [&](const Rule& rule) {
    const std::string_view pattern = rule.pattern;
    return rule.kind == first->kind && rule.source == first->source && pattern.ends_with(tail) &&
           path_beneath(escaped, pattern.substr(0, pattern.size() - tail.size())) &&
           std::ranges::count(pattern, '/') == std::ranges::count(first->pattern, '/');
  });
  return twin != rules.end() ? &*twin : first;
}

std::vector<Rule> parse_rule_flags(std::span<const std::string> words) {
  std::vector<Rule> rules;
  for (; !words.empty(); words = words.subspan(2)) {
    const auto* flag = std::ranges::find(kRuleFlags, words[0], &RuleFlag::name);
    if (flag == kRuleFlags.end() || words.size() == 1) {
      throw Error(fmt::format("\"{:.80}\" does not start a rule", words[0]),
                  R"(Give a flag and its value, as in "--read", "/opt".)");
    }
    rules.push_back({.kind = flag->kind, .text = words[1], .origin = flag->name});
  }
  return rules;
}

void check_size(const Policy& policy) {
  // Each is tried on every event.
  constexpr size_t kMaxQuietRules = 100;
  size_t quiet = 0;
  for (const Rule& rule : policy.rules) {
    if (std::max({rule.text.size(), rule.origin.size(), rule.pattern.size(), rule.reason.size()}) >
        4 * kMaxRuleBytes) {
      throw Error("a rule is too long once it is expanded", "Shorten it.");
    }
    if (rule.kind == RuleKind::kQuiet && ++quiet > kMaxQuietRules) {
      throw rule.error(fmt::format("a policy holds at most {} quiet rules", kMaxQuietRules),
                       "Merge them with globs.");
    }
  }
}

bool is_switch(RuleKind kind) {
  return kind == RuleKind::kProtectOwn || kind == RuleKind::kFollowLinks || kind == RuleKind::kAuditOnly ||
         kind == RuleKind::kTools || kind == RuleKind::kProtectHardLinks ||
         kind == RuleKind::kDenySecretVariables;
}

bool is_recording(RuleKind kind) {
  return kind == RuleKind::kRecord || kind == RuleKind::kRecordRead || kind == RuleKind::kRecordWrite;
}

bool is_limit(RuleKind kind) { return kind >= RuleKind::kMemory && kind <= RuleKind::kTime; }

bool is_file_grant(RuleKind kind) {
  return kind == RuleKind::kRead || kind == RuleKind::kWrite || kind == RuleKind::kScratch;
}

bool is_path_denial(RuleKind kind) {
  return kind == RuleKind::kDeny || kind == RuleKind::kReadOnly || kind == RuleKind::kProtect ||
         kind == RuleKind::kExecDeny || kind == RuleKind::kSealed || kind == RuleKind::kSecret ||
         kind == RuleKind::kScreen;
}

bool takes_names(RuleKind kind) {
  return kind == RuleKind::kProtect || kind == RuleKind::kProtectExcept || kind == RuleKind::kAbsent ||
         kind == RuleKind::kSecret || kind == RuleKind::kScreen || kind == RuleKind::kSecretExcept;
}

bool is_network_rule(RuleKind kind) {
  return kind == RuleKind::kNetAllow || kind == RuleKind::kNetDeny || kind == RuleKind::kNetListen ||
         kind == RuleKind::kNoProxy || kind == RuleKind::kProxyAddress || kind == RuleKind::kNameServer;
}

bool is_request_rule(RuleKind kind) {
  return kind == RuleKind::kHttpAllow || kind == RuleKind::kHttpDeny || kind == RuleKind::kHttpAsk;
}

bool diverts_host(RuleKind kind) {
  return is_request_rule(kind) || kind == RuleKind::kSecretHost || kind == RuleKind::kGuardedHost ||
         kind == RuleKind::kSocketProxy;
}

bool is_path_rule(RuleKind kind) {
  return is_file_grant(kind) || is_path_denial(kind) || takes_names(kind) || kind == RuleKind::kUnixConnect ||
         kind == RuleKind::kList || kind == RuleKind::kFresh || kind == RuleKind::kDisposable ||
         kind == RuleKind::kRecordRead || kind == RuleKind::kRecordWrite;
}

}  // namespace cordon
