#include "worker/repeats.h"

#include "base/names.h"
#include "base/text.h"
#include "policy/resolve/context.h"
#include "protocol/messages.h"

namespace cordon {
namespace {

// Encoded, so that a new field counts too.
std::string all_but_rules(CompileRequest request) {
  request.rules = {};
  return encode(std::move(request));
}

size_t mentions_of(std::string_view name, std::string_view text) {
  size_t count = 0;
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) count++;
  return count;
}

// Packed texts adjoin, so the name could also start in one and end in the next.
bool is_only_in_patterns(const std::string& name, const Policy& policy, const PackedRules& packed) {
  size_t in_patterns = 0;
  for (const Rule& rule : policy.rules) in_patterns += mentions_of(name, rule.pattern);
  return in_patterns == mentions_of(name, packed.bytes());
}

}  // namespace

std::optional<TablePatch> RepeatingCompiler::patch_for_repeat(const CompileRequest& request) const {
  const std::string& bytes = request.rules.bytes();
  if (!last_ || bytes.size() != last_->rules.bytes().size() || all_but_rules(request) != last_->rest)
    return std::nullopt;
  const std::string& before = last_->rules.bytes();
  const std::string name = bytes.substr(before.find(last_->private_name), last_->private_name.size());
  if (!is_prefix_and_hex(name, kTmpdirPrefix, kTmpdirDigits) ||
      last_->plain_text.find(name) != std::string::npos ||
      replace_all(before, last_->private_name, name) != bytes)
    return std::nullopt;
  return last_->base->patch_for(name);
}

CompiledPolicy RepeatingCompiler::compile(const CompileRequest& request) {
  if (std::optional<TablePatch> patch = patch_for_repeat(request)) {
    repeats_++;
    return {{.facts = last_.value().facts, .patch = std::move(*patch)}, last_.value().base};
  }
  CompiledPolicy compiled = compile_for_daemon(request, tables_);
  // Rules in a reply may hold the name too, and may depend on this machine's files.
  if (!compiled.base || compiled.base->private_name().empty() || compiled.reply.rules ||
      compiled.reply.facts.gateway_rules)
    return compiled;
  std::string name = private_name_in(compiled.policy);
  if (!is_only_in_patterns(name, compiled.policy, request.rules)) return compiled;
  const std::string rest = all_but_rules(request);
  last_ = {request.rules,        std::move(name), rest, plainly_spelled(request.rules.bytes() + rest),
           compiled.reply.facts, compiled.base};
  return compiled;
}

}  // namespace cordon
