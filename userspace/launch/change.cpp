#include "launch/change.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "compiler/review.h"
#include "launch/connection.h"
#include "launch/containers/container_view.h"
#include "launch/planted_links.h"
#include "policy/load/container_policy.h"
#include "policy/model/glob.h"
#include "policy/model/proxy.h"
#include "policy/resolve/github_repository.h"
#include "policy/resolve/writable_places.h"
#include "protocol/proxy_logins.h"

namespace cordon {
namespace {

// Gives the whole new policy, from the one in force.
using Edit = std::function<Policy(const Policy&, const Context&)>;

enum class OnPlantedLink { kRefuse, kLeaveUnfollowed };

// The sandbox may have put a link where it expects a grant. One that leads where it did before gives nothing
// new.
void guard_links(Context& context, const Policy& old, const Explainer& explainer, OnPlantedLink choice) {
  context.may_follow = [&old, &explainer, choice, folder = context.folder](const Rule& rule, const Link& link,
                                                                           const std::string& target) {
    // An earlier policy may have let it write in its folder.
    const bool is_in_folder = !link.is_roots && folder != "/" && path_beneath(link.path, folder);
    if (!(is_in_folder || is_plantable(link, explainer)) ||
        std::ranges::any_of(old.rules, [&](const Rule& earlier) {
          return earlier.kind == rule.kind && earlier.text == rule.text &&
                 split_pattern(earlier.pattern).literal == target;
        })) {
      return true;
    }
    if (choice == OnPlantedLink::kLeaveUnfollowed) return false;
    throw Error(fmt::format("{} is a symlink that the sandbox could have made, and this leads to {}",
                            link.path, target),
                "If you mean that path, give it instead.");
  };
}

void warn_of_writable_sources(std::vector<std::string>& warnings, const Policy& changed,
                              const Explainer& old) {
  for (const Rule& rule : changed.rules) {
    const uint16_t access =
        rule.kind == RuleKind::kSealed ? old.state_of(unescape_glob(rule.pattern)).access : 0;
    if ((access & CORDON_WRITE) != 0 && (access & CORDON_SEALED) == 0)
      warnings.push_back(
          fmt::format("the sandbox could write {} until now; check that it did not", rule.text));
  }
}

std::vector<std::string> new_warnings(const Policy& old, const Policy& changed) {
  std::vector<std::string> warnings = find_doubtful_rules(changed);
  const std::vector<std::string> earlier = find_doubtful_rules(old);
  const std::set<std::string> known(earlier.begin(), earlier.end());
  std::erase_if(warnings, [&known](const std::string& warning) { return known.contains(warning); });
  return warnings;
}

// Only a launcher adds such a rule, and only if it has made one.
bool has_authority(const Policy& policy) {
  return std::ranges::any_of(policy.rules, [](const Rule& rule) { return rule.origin == kLauncherOrigin; });
}

void refuse_first_request_rule(const Policy& old, const Policy& changed) {
  const auto first = std::ranges::find_if(changed.rules, [](const Rule& rule) {
    return rule.kind == RuleKind::kHttpAllow || rule.kind == RuleKind::kCredential;
  });
  if (first == changed.rules.end() || has_authority(old)) return;
  throw first->error(
      "this sandbox started with no HTTP rule and no secret, so its programs do not trust the gateway",
      "Start it again with the rule, or allow the whole host with --net.");
}

void refuse_new_secrets(const Policy& old, const Policy& changed) {
  for (const Rule& rule : changed.rules) {
    if (rule.kind == RuleKind::kCredential && std::ranges::none_of(old.rules, [&rule](const Rule& known) {
          return known.kind == rule.kind && known.text == rule.text;
        }))
      throw rule.error("a running command cannot be given a new or changed secret", "Start it again.");
  }
}

Policy edit_on_host(const Description& sandbox, const Policy& old, const Edit& edit, bool replaces,
                    std::vector<std::string>& warnings) {
  const Explainer explainer(old, MountTable::of_this_process());
  Context context = context_of(sandbox);
  keep_github_repository(old, context);
  // Or a link would be enough to fend off a narrower policy.
  guard_links(context, old, explainer, replaces ? OnPlantedLink::kLeaveUnfollowed : OnPlantedLink::kRefuse);
  Policy policy = edit(old, context);
  add_proxy_addresses(policy);
  refuse_first_request_rule(old, policy);
  refuse_new_secrets(old, policy);
  warnings = new_warnings(old, policy);
  warn_of_writable_sources(warnings, policy, explainer);
  remember_writable_places(policy, context);
  return policy;
}

Policy edit_in_container(const Description& container, const Policy& old, const Edit& edit) {
  const ContainerView view(container);
  Policy policy = edit(old, view.context());
  for (const Rule& rule : std::span(policy.rules).subspan(old.rules.size())) {
    if (rule.source != 0) check_container_rule(rule);
  }
  refuse_first_request_rule(old, policy);
  return policy;
}

// With `policies`, which name it, the whole policy is replaced.
std::vector<std::string> change(std::string name, const std::optional<std::vector<std::string>>& policies,
                                const Edit& edit) {
  const bool replaces = policies.has_value();
  constexpr int kMaxTries = 50;
  for (int tries = 0; tries < kMaxTries; tries++) {
    Description sandbox = describe_sandbox(name);
    name = sandbox.id;
    if (sandbox.layers.at(0).kind == CORDON_ATTACHMENT)
      throw Error(sandbox.layers[0].name + " is not a sandbox",
                  "Change its file and run `cordon reload`, or attach it anew.");
    if (sandbox.container && replaces)
      throw Error(sandbox.layers[0].name + " is a container",
                  "Change its policy's file, and run `cordon reload`.");
    const Policy old{std::move(sandbox.layers.at(0).rules)};
    std::vector<std::string> warnings;
    Policy policy = sandbox.container ? edit_in_container(sandbox, old, edit)
                                      : edit_on_host(sandbox, old, edit, replaces, warnings);
    if (!replaces)
      policy.rules.erase(policy.rules.begin(),
                         policy.rules.begin() + static_cast<ptrdiff_t>(old.rules.size()));
    const RulesToSend sent(policy.rules);
    Channel channel = connect_to_daemon();
    channel.send(ChangeRequest{sandbox.id, sandbox.revision, replaces, sent.rules,
                               policies.value_or(std::vector<std::string>()), sent.logins.get()});
    if (std::holds_alternative<Done>(receive_reply(channel))) return warnings;
  }
  throw Error("the sandbox's policy keeps being changed by someone else", "Try again.");
}

}  // namespace

Description describe_sandbox(const std::string& name) {
  Channel channel = connect_to_daemon();
  return ask<Description>(channel, DescribeRequest{name});
}

Context context_of(const Description& sandbox) {
  Context context = Context::of_this_process("/");
  // A launcher can claim any home, and we must write into none but our own.
  context.keeps_state &= sandbox.uid == geteuid() && !sandbox.context.homes.empty() &&
                         sandbox.context.homes.front() == context.homes.front();
  if (!sandbox.context.homes.empty()) context.homes = sandbox.context.homes;
  context.enter(sandbox.folder);
  // The sandbox may have made a repository since it started.
  context.project.top = sandbox.context.project.empty() ? sandbox.folder : sandbox.context.project;
  context.variables[kProjectVariable] = context.project.top;
  context.variables[kStateVariable] = sandbox.context.state;
  context.variables[kTmpdirVariable] = sandbox.context.tmpdir;
  context.variables[kGitFolderVariable] = sandbox.context.git_folder;
  return context;
}

bool needs_new_start(const Rule& rule, const Description& sandbox) {
  return rule.kind == RuleKind::kEnvKeep || rule.kind == RuleKind::kCredential ||
         (rule.kind == RuleKind::kHttpAllow && !has_authority({sandbox.layers.at(0).rules}));
}

std::vector<std::string> add_rules(const std::string& name, const std::vector<Rule>& flags) {
  for (const Rule& rule : flags) {
    if (rule.kind == RuleKind::kEnvKeep || rule.kind == RuleKind::kCredential)
      throw rule.error("a running command's environment cannot be changed",
                       "Use --save, and start it again.");
  }
  return change(name, std::nullopt, [&flags](Policy policy, const Context& context) {
    extend_policy(policy, flags, context);
    return policy;
  });
}

std::vector<std::string> check_rules(const std::vector<Rule>& flags, Context context) {
  const Policy old = load_policy({}, context);
  const Explainer explainer(old, MountTable::of_this_process());
  guard_links(context, old, explainer, OnPlantedLink::kRefuse);
  Policy policy = old;
  extend_policy(policy, flags, context);
  return new_warnings(old, policy);
}

std::vector<std::string> replace_policy(const std::string& name, const PolicyChoice& choice) {
  return change(name, choice.names, [&choice](const Policy& /*old*/, const Context& context) {
    Policy policy = load_policy(choice, context);
    refuse_unfit_workspace(policy, context);
    return policy;
  });
}

}  // namespace cordon
