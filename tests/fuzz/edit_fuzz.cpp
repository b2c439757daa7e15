// Saving a rule in a policy's text.
#include "authoring/toml_edit.h"
#include "base/utf8.h"
#include "fuzz.h"
#include "policy/import/policy_text.h"
#include "policy/load/toml_reader.h"

namespace cordon {

void fuzz(std::string_view input) {
  const Rule rule{RuleKind::kRead, take(input).substr(0, 100)};
  const std::string text(input);
  if (!is_utf8(rule.text) || !unless_refused([&] { return read_toml_policy(text, "p"); })) return;
  const std::string edited = with_rule(text, "p", rule);
  size_t kept = 0;
  for (const char byte : edited) kept += kept < text.size() && text[kept] == byte ? 1 : 0;
  require(kept == text.size(), "an edit only adds");
}

}  // namespace cordon
