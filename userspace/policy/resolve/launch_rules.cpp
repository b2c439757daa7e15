#include "policy/resolve/launch_rules.h"

#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"

namespace cordon {
namespace {

// Each line is a glob for variables, or else starts with a sign that no such glob holds.
constexpr std::string_view kNamesLine = "=names";
constexpr std::string_view kHostLine = "=host ";

}  // namespace

std::string format_launch_rules(const std::vector<Rule>& rules) {
  std::string text;
  for (const Rule& rule : rules) {
    if (rule.kind == RuleKind::kGuardedHost) text += kHostLine;
    text += rule.kind == RuleKind::kGuardedNames ? kNamesLine : rule.pattern;
    text += '\n';
  }
  return text;
}

std::vector<Rule> read_launch_rules() {
  std::vector<Rule> rules;
  if (access(kLaunchRulesFile, F_OK) != 0) return rules;
  for (const std::string& line : split(read_file(kLaunchRulesFile), '\n')) {
    if (line.starts_with(kHostLine)) {
      const std::string host = line.substr(kHostLine.size());
      rules.push_back({RuleKind::kGuardedHost, host, kBuiltIn, 0, host});
      continue;
    }
    rules.push_back(line == kNamesLine ? Rule{.kind = RuleKind::kGuardedNames, .origin = kBuiltIn}
                                       : Rule{RuleKind::kGuardedEnv, line, kBuiltIn, 0, line});
  }
  return rules;
}

}  // namespace cordon
