#include "launch/containers/container_changes.h"

#include <fmt/core.h>

#include "events/secrets.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/containers/container_secrets.h"
#include "launch/containers/container_volumes.h"
#include "policy/load/container_policy.h"
#include "policy/model/proxy.h"
#include "policy/model/request_rules.h"
#include "protocol/proxy_logins.h"

namespace cordon {
namespace {

// cordond keeps these as the names of a revision, by which a reload sees what has changed.
std::string version_of(const Container& container, const WrittenPolicy& written) {
  if (container.policy.empty()) return "pause";
  return container.policy + "@" + short_digest(PackedRules(written.rules).bytes());
}

std::string version_of(const FilledVault& vault) { return "secrets@" + vault.digest; }

std::vector<std::string> versions_of(const Container& container, const WrittenPolicy& written,
                                     const FilledVault& vault) {
  std::vector<std::string> versions = {version_of(container, written)};
  if (!vault.text.empty()) versions.push_back(version_of(vault));
  return versions;
}

Policy resolved_for(const ContainerView& view, const WrittenPolicy& written) {
  Policy policy = resolve_container_policy(written, view.context(), MountTable::parse(view.mountinfo()));
  add_proxy_addresses(policy);
  return policy;
}

// What the container would have had to be given at its start.
std::string shortfall_of(const ContainerState& state, const Policy& policy) {
  if (decrypts(policy) && !state.has_authority())
    return "started with no HTTP rule and no secret, so it is refused the hosts of those until it restarts";
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kSecretHost && rule.is_written_by_user() &&
        !state.secrets.withheld_variables.contains(rule.text))
      return fmt::format("gets {} only when it restarts", rule.text);
  }
  return "";
}

}  // namespace

WrittenPolicy written_policy_of(const ContainerState& state) {
  if (state.container.policy.empty()) return pause_policy(state.command.at(0));
  WrittenPolicy written = read_named_container_policy(state.container.policy);
  require_namespace(written, state.container.pod_namespace);
  return written;
}

void confine_container(const ContainerView& view, const std::string& state_path, const Process& init) {
  const ContainerState& state = view.state();
  const WrittenPolicy written = written_policy_of(state);
  Policy policy = resolved_for(view, written);
  require_volumes_in_place(policy, state.volumes, view.root());
  if (const std::string shortfall = shortfall_of(state, policy); !shortfall.empty())
    throw Error("the policy has changed since the container was created", "Start it again.");
  // cordond checks that the guardrails' variables were removed.
  for (const Rule& rule : state.variable_rules.rules) {
    if (rule.kind == RuleKind::kGuardedEnv)
      policy.rules.push_back({rule.kind, rule.pattern, kBuiltIn, 0, rule.pattern});
  }
  if (state.has_authority())
    policy.rules.push_back({RuleKind::kRead, kTrustFolder, kLauncherOrigin, 0, kTrustFolder});
  const FilledVault vault = fill_vault(state, policy);
  const RulesToSend sent(policy.rules, vault.text);
  Channel channel = connect_to_daemon();
  const std::string id =
      ask<Started>(channel, ContainerRequest{state.container,
                                             init.pidfd(),
                                             sent.rules,
                                             mask_secrets(state.command),
                                             state.folder,
                                             {.homes = {state.home},
                                              .policies = versions_of(state.container, written, vault),
                                              .state = state_path},
                                             sent.logins.get()})
          .id;
  // A reload may have passed before it was listed.
  if (written_policy_of(state).rules != written.rules) refresh_container(id);
}

std::string refresh_container(const std::string& id) {
  constexpr int kMaxTries = 50;
  for (int tries = 0; tries < kMaxTries; tries++) {
    const Description running = describe_sandbox(id);
    const ContainerView view(running);
    const ContainerState& state = view.state();
    const WrittenPolicy written = written_policy_of(state);
    const Policy policy = resolved_for(view, written);
    std::string problem = shortfall_of(state, policy);
    const std::vector<std::string>& known = running.context.policies;
    FilledVault vault;
    std::vector<std::string> versions = known;
    try {
      vault = fill_vault(state, policy);
      versions = versions_of(state.container, written, vault);
    } catch (const Error& error) {
      // The rules must reach it all the same.
      problem = fmt::format("keeps its earlier secrets: {}", error.what());
      versions.at(0) = version_of(state.container, written);
    }
    if (versions == known && (vault.text.empty() || running.has_logins)) return problem;

    const bool replaces = versions.at(0) != known.at(0);
    const RulesToSend sent(policy.rules, vault.text);
    Channel channel = connect_to_daemon();
    channel.send(ChangeRequest{id, running.revision, replaces, replaces ? sent.rules : PackedRules(),
                               versions, sent.logins.get()});
    if (std::holds_alternative<Done>(receive_reply(channel))) return problem;
  }
  throw Error("its policy keeps being changed by someone else");
}

}  // namespace cordon
