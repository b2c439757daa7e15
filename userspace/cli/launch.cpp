#include "cli/launch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "compiler/compiler.h"
#include "compiler/review.h"
#include "events/json_writer.h"
#include "launch/connection.h"
#include "launch/privileges.h"
#include "policy/model/proxy.h"

namespace cordon {
namespace {

void print_resolved(const Policy& policy, bool audit) {
  compile(policy, MountTable::of_this_process());
  nlohmann::ordered_json rules = nlohmann::ordered_json::array();
  bool uses_network = audit;
  for (const Rule& rule : policy.rules) {
    uses_network |= rule.kind == RuleKind::kNetAllow || rule.kind == RuleKind::kNetListen ||
                    rule.kind == RuleKind::kHttpAllow;
    rules.push_back(
        {{"key", rule.key()}, {"pattern", without_password(rule).pattern}, {"origin", rule.origin}});
  }
  fmt::print("{}", json_line({{"network", uses_network}, {"rules", rules}}));
}

}  // namespace

Launch::Launch(bool dry_run, const std::string& folder) : dry_run_(dry_run) {
  try {
    if (!dry_run) start_daemon_if_root();
  } catch (const Error&) {
    cannot_enforce_ = std::current_exception();
  }
  become_invoking_user();
  context_ = Context::of_this_process(folder);
}

Policy Launch::load(const PolicyChoice& choice) const {
  Policy policy = load_policy(choice, context_);
  refuse_unfit_workspace(policy, context_);
  return policy;
}

Exited Launch::run(Policy policy, const RunOptions& options) const {
  if (cannot_enforce_) std::rethrow_exception(cannot_enforce_);
  if (!dry_run_) {
    // The process is about to end, and freeing the rules would first copy each page that the forks shared.
    static auto* const plan = new RunPlan(std::move(policy), context_, options);
    return run_confined(*plan, context_, options);
  }
  print_resolved(policy, options.audit);
  return {};
}

void print_warnings(const std::vector<std::string>& warnings, std::string_view label) {
  for (const std::string& warning : warnings)
    std::fputs(fmt::format("cordon: {}: {}\n", label, printable(warning)).c_str(), stderr);
}

}  // namespace cordon
