#include "launch/containers/container_changes.h"

#include <fmt/core.h>

#include <csignal>

#include "base/accounts.h"
#include "base/text.h"
#include "events/secrets.h"
#include "host/unprivileged.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/containers/container_secrets.h"
#include "policy/load/container_policy.h"
#include "policy/model/proxy.h"
#include "policy/model/request_rules.h"
#include "protocol/proxy_logins.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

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

std::string root_of(pid_t init) { return fmt::format("/proc/{}/root", init); }

Policy resolved_for(pid_t init, const WrittenPolicy& written, const std::string& home) {
  Policy policy =
      resolve_container_policy(written, container_context(root_of(init), home),
                               MountTable::parse(read_file(fmt::format("/proc/{}/mountinfo", init))));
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

// Gives a problem that is left, if any.
std::string refresh(const std::string& id) {
  constexpr int kMaxTries = 50;
  for (int tries = 0; tries < kMaxTries; tries++) {
    const Description running = describe_sandbox(id);
    const ContainerState state = ContainerState::load(running.context.state);
    const WrittenPolicy written = written_policy_of(state);
    const Policy policy = resolved_for(running.layers.at(0).mounts_pid, written, state.home);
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

std::vector<SandboxInfo> running_containers() {
  Channel channel = connect_to_daemon();
  std::vector<SandboxInfo> found = ask<SandboxList>(channel, ListRequest{}).sandboxes;
  std::erase_if(found,
                [](const SandboxInfo& info) { return info.container.policy.empty() || info.has_stopped; });
  return found;
}

std::vector<std::string> refresh_those_of(uid_t user, const std::vector<SandboxInfo>& containers) {
  std::vector<std::string> problems;
  for (const SandboxInfo& info : containers) {
    if (info.uid != user) continue;
    std::string problem;
    try {
      problem = refresh(info.id);
    } catch (const std::exception& error) {
      if (std::ranges::count(running_containers(), info.id, &SandboxInfo::id) != 0)
        problem = fmt::format("keeps its earlier policy: {}", error.what());
    }
    if (!problem.empty()) problems.push_back(fmt::format("the container {} {}", info.name, problem));
  }
  return problems;
}

// A rootless container's state is its user's to forge, and its secrets must be that user's to read.
std::vector<std::string> refresh_as(uid_t user, const std::vector<SandboxInfo>& containers) {
  constexpr size_t kMostBytes = 1 << 20;
  const Fd said = memory_file("problems", "");
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    try {
      setsid();
      const Fd nowhere = open_file("/dev/null", O_RDWR);
      for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);
      give_up_root(user, find_account(user).value_or(Account{.gid = kNobody}).gid);
      for (const std::string& problem : refresh_those_of(user, containers))
        write_all(said.get(), printable(problem) + "\n", "the problems");
      _exit(0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  // Its user can stop it.
  if (!wait_for(Process::open(child).pidfd(), POLLIN, 120s)) kill(child, SIGKILL);
  if (wait_for_exit(child) != 0)
    return {fmt::format("the containers of user {} may keep their earlier policies", user)};
  return split(reread(said.get(), "the problems", kMostBytes), '\n');
}

}  // namespace

WrittenPolicy written_policy_of(const ContainerState& state) {
  if (state.container.policy.empty()) return pause_policy(state.command.at(0));
  WrittenPolicy written = read_named_container_policy(state.container.policy);
  require_namespace(written, state.container.pod_namespace);
  return written;
}

void confine_container(const ContainerState& state, const std::string& state_path, const Process& init) {
  const WrittenPolicy written = written_policy_of(state);
  Policy policy = resolved_for(init.pid(), written, state.home);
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
  if (written_policy_of(state).rules != written.rules) refresh(id);
}

Context context_of_container(const Description& container) {
  return container_context(root_of(container.layers.at(0).mounts_pid), container.context.homes.at(0));
}

std::vector<std::string> reload_containers() {
  const std::vector<SandboxInfo> containers = running_containers();
  std::vector<std::string> problems;
  std::set<uid_t> others;
  for (const SandboxInfo& info : containers) others.insert(info.uid);
  others.erase(0);
  // First, while this process has seen no secret.
  for (const uid_t user : others)
    std::ranges::move(refresh_as(user, containers), std::back_inserter(problems));
  std::ranges::move(refresh_those_of(0, containers), std::back_inserter(problems));
  return problems;
}

}  // namespace cordon
