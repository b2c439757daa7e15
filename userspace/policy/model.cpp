#include "policy/model.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "policy/glob.h"

namespace cordon {

std::string Rule::label() const {
  return fmt::format("{} {} {}", origin, kRuleKeys.at(static_cast<size_t>(kind)), text);
}

Error Rule::error(std::string_view cause, std::string mend) const {
  // A NUL would end the message early.
  const std::string shown = replace_all(text, std::string_view("\0", 1), "\\0");
  return Error(
      fmt::format("{}: {} \"{:.200}\": {}", origin, kRuleKeys.at(static_cast<size_t>(kind)), shown, cause),
      std::move(mend));
}

const Rule* Policy::numbered(size_t number) const {
  return number >= 1 && number <= rules.size() ? &rules[number - 1] : nullptr;
}

const Rule* Policy::blamed(size_t number, std::string_view path) const {
  const Rule* first = numbered(number);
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

bool is_file_grant(RuleKind kind) {
  return kind == RuleKind::kRead || kind == RuleKind::kWrite || kind == RuleKind::kScratch;
}

bool is_path_denial(RuleKind kind) {
  return kind == RuleKind::kDeny || kind == RuleKind::kReadOnly || kind == RuleKind::kProtect ||
         kind == RuleKind::kExecDeny || kind == RuleKind::kSealed;
}

bool is_network_rule(RuleKind kind) {
  return kind == RuleKind::kNetAllow || kind == RuleKind::kNetDeny || kind == RuleKind::kNetListen ||
         kind == RuleKind::kNoProxy || kind == RuleKind::kProxyAddress || kind == RuleKind::kNameServer;
}

bool is_path_rule(RuleKind kind) {
  return is_file_grant(kind) || is_path_denial(kind) || kind == RuleKind::kUnixConnect ||
         kind == RuleKind::kUnprotected || kind == RuleKind::kDisposable;
}

}  // namespace cordon
