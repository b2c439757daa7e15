#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "automaton/compiler.h"
#include "automaton/review.h"
#include "cli/commands.h"
#include "client/connection.h"
#include "client/privileges.h"
#include "events/json_writer.h"
#include "policy/proxy.h"

namespace cordon {
namespace {

void print_resolved(const Policy& policy, bool audit) {
  compile(policy, MountTable::of_this_process());
  nlohmann::ordered_json rules = nlohmann::ordered_json::array();
  bool uses_network = audit;
  for (const Rule& rule : policy.rules) {
    uses_network |= rule.kind == RuleKind::kNetAllow || rule.kind == RuleKind::kNetListen;
    rules.push_back({{"key", kRuleKeys.at(static_cast<size_t>(rule.kind))},
                     {"pattern", without_password(rule).pattern},
                     {"origin", rule.origin}});
  }
  fmt::print("{}", json_line({{"network", uses_network}, {"rules", rules}}));
}

}  // namespace

int run_command(const PolicyChoice& choice, const RunOptions& options, bool dry_run) {
  if (options.command.empty())
    throw Error("no command was given", "Write it after the options: cordon run -- COMMAND...");
  // Starting cordond needs root and the policy must be read without it, but a wrong policy is told first.
  std::exception_ptr cannot_enforce;
  try {
    if (!dry_run) start_daemon_if_root();
  } catch (const Error&) {
    cannot_enforce = std::current_exception();
  }
  become_invoking_user();
  const Context context = Context::of_this_process();
  Policy policy = load_policy(choice, context);
  refuse_unfit_workspace(policy, context);
  if (cannot_enforce) std::rethrow_exception(cannot_enforce);
  if (!dry_run) return run_confined(std::move(policy), context, options);
  print_resolved(policy, options.audit);
  return 0;
}

}  // namespace cordon
