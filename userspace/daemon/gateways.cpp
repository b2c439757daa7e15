#include "daemon/gateways.h"

#include <spawn.h>
#include <sys/wait.h>

#include <sys/socket.h>
#include <algorithm>
#include <csignal>

#include "automaton/table_cache.h"
#include "base/text.h"
#include "control/channel.h"

namespace cordon {
namespace {

constexpr std::chrono::seconds kTimeToStart(60);
constexpr std::chrono::seconds kTimeToRevise(10);

std::string cgroup_for(const Sandbox& sandbox) { return sandbox.record.info.cgroup + "-gateway"; }

// The sandbox's network rules under their own numbers, and no file but the resolver's two.
Policy policy_for(const Revision& revision) {
  Policy policy;
  for (const Rule& rule : revision.policy.rules) {
    const bool is_kept = (is_network_rule(rule.kind) && rule.kind != RuleKind::kNetListen) ||
                         is_proxy_rule(rule.kind) || rule.kind == RuleKind::kGatewayRead ||
                         rule.kind == RuleKind::kGuardedNames;
    Rule& copy = policy.rules.emplace_back(is_kept ? rule : Rule{RuleKind::kEnvKeep});
    if (copy.kind == RuleKind::kGatewayRead) copy.kind = RuleKind::kRead;
  }
  return policy;
}

GatewaySetup setup_for(const Sandbox& sandbox, const Revision& revision) {
  GatewaySetup setup{sandbox.record.info.uid, sandbox.record.group, sandbox.mode(),
                     policy_for(revision).rules, revision.number};
  for (const Guardrail& guardrail : revision.guardrails) {
    if (guardrail.rules->policy.last(RuleKind::kNetDeny) != nullptr)
      setup.guardrails.push_back(
          {guardrail.id, guardrail.name, guardrail.audit, policy_for(*guardrail.rules).rules});
  }
  return setup;
}

// This very build, even if its file has been replaced since.
Process spawn(int channel) {
  const std::vector<std::string> command = {kGatewayName, kGatewayFlag};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  pid_t child = 0;
  const int failure = posix_spawn(&child, "/proc/self/exe", &files, &attributes, c_strings(command).data(),
                                  c_strings({}).data());
  posix_spawn_file_actions_destroy(&files);
  errno = failure;
  if (failure != 0) throw system_error("start the gateway");
  return Process::open(child);
}

}  // namespace

Table Gateways::compile_for(const Sandbox& sandbox, const Revision& revision) const {
  const Marks::Placement placement =
      marks_.place_filesystems(sandbox.launcher.value().open_entry("mountinfo").get());
  return compile_remembering(policy_for(revision), placement.mounts,
                             {placement.serials, {}, revision.number});
}

uint32_t Gateways::confine(Sandbox& sandbox, const Revision& revision) {
  const Table table = compile_for(sandbox, revision);
  const Cgroup& cgroup = sandbox.gateway_cgroup.emplace(Cgroup::create(cgroup_for(sandbox)));
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  // First, so that after a crash the sandbox leads to the gateway's slot.
  cordon_layer& ward = layers_[*sandbox.slot];
  shared(ward.gateway) = cgroup.id();
  // It makes no file, so this tag only has to differ from every sandbox's and from none at all.
  const auto tag = static_cast<uint32_t>(cgroup.id() | 1U << 31);
  const uint32_t slot = layers_.add(
      {.cgroup = cgroup.id(), .owner = tag, .last_revision = revision.number, .ward = ward.cgroup}, table);
  cgroup.add(sandbox.gateway->pid());
  return slot;
}

void Gateways::start(Sandbox& sandbox, const Revision& revision) try {
  end(sandbox);
  const Process& launcher = sandbox.launcher.value();
  const Fd network = launcher.open_entry("ns/net");
  const Fd root = launcher.open_entry("root", O_PATH);
  auto [ours, theirs] = make_socket_pair();
  sandbox.gateway = spawn(theirs.get());
  theirs.reset();
  Channel& channel = sandbox.gateway_channel.emplace(std::move(ours));
  // A gateway that stops reading must not hold its sandbox's changes, or its end, up for good.
  const timeval patience{kTimeToStart.count(), 0};
  checked(setsockopt(channel.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)), "limit a wait");
  channel.send(setup_for(sandbox, revision), std::array{network.get(), root.get(), launcher.pidfd()});
  // Root must not be in a cgroup that a sandbox around it can reach.
  channel.expect<Done>(kTimeToStart);
  channel.send(Started{.slot = confine(sandbox, revision)});
  const auto ready = channel.expect<GatewayReady>(kTimeToStart);
  for (const size_t is_udp : {0, 1}) {
    std::ranges::copy(ready.ports.at(is_udp), std::begin(layers_[*sandbox.slot].gateway_ports[is_udp]));
  }
} catch (const Error& error) {
  end(sandbox);
  throw Error(std::string("cannot start the gateway for host names: ") + error.what(), error.mend());
}

bool Gateways::revise(Sandbox& sandbox, const Revision& revision) {
  if (!sandbox.gateway_channel) return false;
  try {
    const Table table = compile_for(sandbox, revision);
    const uint32_t slot = layers_.slot_of(sandbox.gateway_cgroup.value().id()).value();
    layers_[slot].last_revision = revision.number;
    sandbox.gateway_channel->send(setup_for(sandbox, revision));
    // Its answer is only ever compared, since hostile bytes may have subverted it by now.
    if (!sandbox.gateway_channel->receive_exactly(Done{}, kTimeToRevise)) return false;
    layers_.replace(slot, table);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Gateways::prepare(Sandbox& sandbox, const Revision& revision) {
  if (!revision.gateway_rules || revise(sandbox, revision)) {
    sandbox.is_gateway_waiting = revision.gateway_rules.has_value();
  } else {
    start(sandbox, revision);
  }
}

void Gateways::proceed(Sandbox& sandbox) {
  if (!sandbox.revision()->gateway_rules) end(sandbox);
  if (std::exchange(sandbox.is_gateway_waiting, false) && sandbox.gateway_channel)
    sandbox.gateway_channel->send(Done{});
}

void Gateways::adopt(Sandbox& sandbox) {
  if (access(cgroup_for(sandbox).c_str(), F_OK) != 0) return;
  const Cgroup& cgroup = sandbox.gateway_cgroup.emplace(cgroup_for(sandbox));
  const cordon_layer& ward = layers_[*sandbox.slot];
  const auto members = [&cgroup] { return split(read_file("cgroup.procs", cgroup.fd()), '\n'); };
  const std::vector<std::string> found = members();
  if (found.size() != 1 || ward.gateway != cgroup.id() || ward.gateway_ports[1][0] == 0) return;
  // A change of policy may have been broken off.
  const std::optional<uint32_t> slot = layers_.slot_of(cgroup.id());
  const RevisionPtr revision = sandbox.revision();
  if (!slot || layers_[*slot].last_revision != revision->number || !revision->gateway_rules) return;
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  try {
    Process gateway = Process::open(std::stoi(found[0]));
    if (members() == found) sandbox.gateway = std::move(gateway);
  } catch (const Error&) {
    return;  // It has just ended, and will be replaced.
  }
}

void Gateways::end(Sandbox& sandbox) {
  sandbox.gateway_channel.reset();
  sandbox.is_gateway_waiting = false;
  if (const std::optional<Process> gateway = std::exchange(sandbox.gateway, std::nullopt)) {
    gateway->send_signal(SIGKILL);
    siginfo_t ignored{};
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, gateway->pidfd(), &ignored, WEXITED));
  }
  if (const std::optional<Cgroup> cgroup = std::exchange(sandbox.gateway_cgroup, std::nullopt))
    cgroup->destroy();
  // The ward keeps the old cgroup's id, by which the hooks know that it has admissions.
  cordon_layer& ward = layers_[*sandbox.slot];
  ward.gateway_ports[1][0] = 0;
  if (const auto slot = ward.gateway != 0 ? layers_.slot_of(ward.gateway) : std::nullopt)
    layers_.remove(*slot);
}

}  // namespace cordon
