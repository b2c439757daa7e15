#include "policy/resolve/secret_rules.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "policy/load/secret_entry.h"
#include "policy/model/glob.h"
#include "policy/model/request_rules.h"
#include "policy/resolve/resolve.h"

namespace cordon {

std::vector<Rule> resolve_secret(const Rule& rule, const Context& context) {
  SecretEntry entry;
  try {
    entry = SecretEntry::parse(rule.text);
  } catch (const Error& error) {
    // The shell may have put a value where the name belongs.
    throw Error(fmt::format("{}: {}", rule.origin, error.what()), error.hint());
  }
  std::vector<Rule> rules = {rule};
  const auto shut = [&](std::string& path) {
    if (path.empty()) return;
    path = std::filesystem::path(path.starts_with("~/") ? context.expand(path)
                                                        : absolute_path(context.folder, path))
               .lexically_normal();
    const Rule denial{RuleKind::kDeny, escape_glob(path), rule.origin, rule.source, "", "it holds a secret"};
    std::ranges::move(resolve_rule(denial, context), std::back_inserter(rules));
  };
  shut(entry.file);
  for (SecretEntry::Origin& origin : entry.from) shut(origin.file);
  for (const std::string& host : entry.hosts) {
    rules.push_back({RuleKind::kSecretHost, entry.name(), rule.origin, rule.source,
                     host + std::string(entry.is_exclusive ? "" : kSharedHostMark)});
  }
  rules[0].text = fmt::format("{}@{}", entry.name(), fmt::join(entry.hosts, ","));
  rules[0].pattern = entry.lines();
  return rules;
}

}  // namespace cordon
