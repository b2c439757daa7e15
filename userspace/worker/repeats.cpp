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
  const bool can_repeat = compiled.base && !compiled.base->private_name().empty() && !compiled.reply.rules &&
                          !compiled.reply.facts.gateway_rules;
  if (can_repeat) {
    const std::string rest = all_but_rules(request);
    last_ = {request.rules,        compiled.private_name, rest, plainly_spelled(request.rules.bytes() + rest),
             compiled.reply.facts, compiled.base};
  }
  return compiled;
}

}  // namespace cordon
