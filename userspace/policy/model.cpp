#include "policy/model.h"

#include <fmt/core.h>

namespace cordon {

std::string Rule::label() const {
  return fmt::format("{} {} {}", origin, kRuleKeys.at(static_cast<size_t>(kind)), text);
}

Error Rule::error(std::string_view cause, std::string mend) const {
  return Error(
      fmt::format("{}: {} \"{:.200}\": {}", origin, kRuleKeys.at(static_cast<size_t>(kind)), text, cause),
      std::move(mend));
}

const Rule* Policy::numbered(size_t number) const {
  return number >= 1 && number <= rules.size() ? &rules[number - 1] : nullptr;
}

bool is_file_grant(RuleKind kind) {
  return kind == RuleKind::kRead || kind == RuleKind::kWrite || kind == RuleKind::kScratch;
}

bool is_path_denial(RuleKind kind) {
  return kind == RuleKind::kDeny || kind == RuleKind::kReadOnly || kind == RuleKind::kProtect ||
         kind == RuleKind::kExecDeny || kind == RuleKind::kSealed;
}

bool is_address_rule(RuleKind kind) {
  return kind == RuleKind::kNetAllow || kind == RuleKind::kNetDeny || kind == RuleKind::kNetListen;
}

bool is_path_rule(RuleKind kind) {
  return is_file_grant(kind) || is_path_denial(kind) || kind == RuleKind::kUnixConnect ||
         kind == RuleKind::kUnprotected;
}

}  // namespace cordon
