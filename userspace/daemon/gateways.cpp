#include "daemon/gateways.h"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "automaton/compiler.h"
#include "base/text.h"
#include "control/channel.h"

namespace cordon {
namespace {

constexpr std::chrono::seconds kTimeToStart(60);

std::string cgroup_for(const Sandbox& sandbox) { return sandbox.record.info.cgroup + "-gateway"; }

// The sandbox's network rules under their own numbers, and no file but the resolver's two.
Policy policy_for(const Sandbox& sandbox) {
  Policy policy;
  for (const Rule& rule : sandbox.policy.rules) {
    const bool is_kept = (is_network_rule(rule.kind) && rule.kind != RuleKind::kNetListen) ||
                         is_proxy_rule(rule.kind) || rule.kind == RuleKind::kGatewayRead;
    Rule& copy = policy.rules.emplace_back(is_kept ? rule : Rule{RuleKind::kEnvKeep});
    if (copy.kind == RuleKind::kGatewayRead) copy.kind = RuleKind::kRead;
  }
  return policy;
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

uint32_t Gateways::confine(Sandbox& sandbox) {
  const Marks::Placement placement =
      marks_.place_filesystems(sandbox.launcher->open_entry("mountinfo").get());
  const Table table = compile(policy_for(sandbox), placement.mounts, {placement.serials, {}});
  const Cgroup& cgroup = sandbox.gateway_cgroup.emplace(Cgroup::create(cgroup_for(sandbox)));
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  // First, so that after a crash the sandbox leads to the gateway's slot.
  cordon_layer& ward = layers_[*sandbox.slot];
  shared(ward.gateway) = cgroup.id();
  // It makes no file, so this tag only has to differ from every sandbox's and from none at all.
  const auto tag = static_cast<uint32_t>(cgroup.id() | 1U << 31);
  const uint32_t slot = layers_.add({.cgroup = cgroup.id(), .owner = tag, .ward = ward.cgroup}, table);
  cgroup.add(sandbox.gateway->pid());
  return slot;
}

void Gateways::start(Sandbox& sandbox) try {
  end(sandbox);
  const Process& launcher = sandbox.launcher.value();
  const Fd network = launcher.open_entry("ns/net");
  const Fd root = launcher.open_entry("root", O_PATH);
  auto [ours, theirs] = make_socket_pair();
  sandbox.gateway = spawn(theirs.get());
  theirs.reset();
  Channel channel(std::move(ours));
  const SandboxRecord& record = sandbox.record;
  channel.send(GatewaySetup{record.info.uid, record.group, record.info.audit, policy_for(sandbox).rules},
               std::array{network.get(), root.get(), launcher.pidfd()});
  // Root must not be in a cgroup that a sandbox around it can reach.
  channel.expect<Done>(kTimeToStart);
  channel.send(Started{.slot = confine(sandbox)});
  const auto ready = channel.expect<GatewayReady>(kTimeToStart);
  for (const size_t is_udp : {0, 1}) {
    std::ranges::copy(ready.ports.at(is_udp), std::begin(layers_[*sandbox.slot].gateway_ports[is_udp]));
  }
} catch (const Error& error) {
  end(sandbox);
  throw Error(std::string("cannot start the gateway for host names: ") + error.what(), error.mend());
}

void Gateways::adopt(Sandbox& sandbox) {
  if (access(cgroup_for(sandbox).c_str(), F_OK) != 0) return;
  const Cgroup& cgroup = sandbox.gateway_cgroup.emplace(cgroup_for(sandbox));
  const cordon_layer& ward = layers_[*sandbox.slot];
  const auto members = [&cgroup] { return split(read_file("cgroup.procs", cgroup.fd()), '\n'); };
  const std::vector<std::string> found = members();
  if (found.size() != 1 || ward.gateway != cgroup.id() || ward.gateway_ports[1][0] == 0) return;
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  try {
    Process gateway = Process::open(std::stoi(found[0]));
    if (members() == found) sandbox.gateway = std::move(gateway);
  } catch (const Error&) {
    return;  // It has just ended, and will be replaced.
  }
}

void Gateways::end(Sandbox& sandbox) {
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
