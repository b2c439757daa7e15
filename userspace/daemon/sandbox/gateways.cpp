#include "daemon/sandbox/gateways.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/paths.h"
#include "base/spawn.h"
#include "base/text.h"
#include "daemon/sandbox/containers.h"

namespace cordon {
namespace {

constexpr std::chrono::seconds kTimeToStart(60);
constexpr std::chrono::seconds kTimeToRevise(10);

// An attachment and the one that replaces it have one each for a moment.
std::string cgroup_for(const Sandbox& sandbox) {
  const SandboxInfo& info = sandbox.record.info;
  return info.cgroup + "-gateway" + (info.is_attachment ? "-" + info.id : "");
}

void divert_attached(const Daemon& daemon, const Sandbox& attachment, bool is_wanted) {
  const SandboxRecord& record = attachment.record;
  if (is_cgroup_at(record.info.cgroup, record.cgroup_id))
    daemon.programs.set_diversion(Cgroup(record.info.cgroup).fd(), is_wanted);
}

Process spawn_gateway(const Sandbox& sandbox, int channel) {
  // It ends when `anchor` does.
  const auto spawn_in = [&](const Fd& network, const Fd& root, const Process& anchor) {
    return spawn({.program = pinned_program(kGatewayName),
                  .command = {kGatewayName, std::to_string(sandbox.record.info.uid),
                              std::to_string(sandbox.record.group)},
                  .descriptors = {channel, -1, -1, network.get(), root.get(), anchor.pidfd()},
                  .has_own_session = true});
  };
  if (!sandbox.is_attachment() && !sandbox.is_container()) {
    const Process& launcher = sandbox.launcher.value();
    return spawn_in(launcher.open_entry("ns/net"), launcher.open_entry("root", O_PATH), launcher);
  }
  if (!sandbox.root)
    throw Error("the container changed its namespaces while cordond was away", "Start it again.");
  if (sandbox.is_attachment()) return spawn_in(sandbox.network, sandbox.root, Process::open(1));
  return spawn_in(sandbox.network, sandbox.root, sandbox.launcher.value());
}

// Root must not lend its power to open other files.
bool is_memory_file(const Fd& file) {
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()))
      .string()
      .starts_with("/memfd:");
}

void send_setup(Sandbox& sandbox, const Revision& revision) {
  GatewaySetup setup{sandbox.mode(revision), revision.facts.gateway_rules.value(), revision.number};
  for (const Guardrail& guardrail : revision.guardrails) {
    if (const auto& rules = guardrail.rules->facts.gateway_rules)
      setup.guardrails.push_back({guardrail.id, guardrail.name, guardrail.audit, rules->unpack()});
  }
  std::vector<int> logins;
  for (const Fd& file : sandbox.gateway.logins) {
    if (file) logins.push_back(file.get());
  }
  sandbox.gateway.channel->send(setup, logins);
}

CheckedTable gateway_table(Daemon& daemon, const Sandbox& sandbox, const Revision& revision) {
  Marks::Placement placement = daemon.marks.place_filesystems([&] { return mounts_of(sandbox); });
  TableRequest table{{std::move(placement.mountinfo)}, std::move(placement.serials)};
  return daemon.workers
      .compile(sandbox.quota_owner,
               {.rules = revision.facts.gateway_rules.value(), .table = std::move(table)}, revision.number)
      .table.value();
}

uint32_t confine_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision) {
  const CheckedTable table = gateway_table(daemon, sandbox, revision);
  const Cgroup& cgroup = sandbox.gateway.cgroup.emplace(Cgroup::create(cgroup_for(sandbox)));
  daemon.programs.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  if (sandbox.is_attachment()) {
    divert_attached(daemon, sandbox, true);
    daemon.layers.enter_by_id(*sandbox.slot);
  }
  // First, so that after a crash the sandbox leads to the gateway's slot.
  cordon_layer& served = daemon.layers[*sandbox.slot];
  shared(served.gateway) = cgroup.id();
  // It makes no file, so this tag only has to differ from every sandbox's and from none at all.
  const auto tag = static_cast<uint32_t>(cgroup.id() | 1U << 31);
  const uint32_t slot = daemon.layers.add(
      {.cgroup = cgroup.id(), .owner = tag, .last_revision = revision.number, .served = key_of(served)},
      table);
  cgroup.add(sandbox.gateway.process->pid());
  return slot;
}

bool revise_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision) try {
  if (!sandbox.gateway.channel) return false;
  const CheckedTable table = gateway_table(daemon, sandbox, revision);
  const uint32_t slot = daemon.layers.slot_of(sandbox.gateway.cgroup.value().id()).value();
  daemon.layers[slot].last_revision = revision.number;
  send_setup(sandbox, revision);
  // Its answer is only ever compared, since hostile bytes may have subverted it by now.
  if (!sandbox.gateway.channel->receive_exactly(Done{}, kTimeToRevise)) return false;
  daemon.layers.replace(slot, table);
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

Fd open_memory_file(const Process& holder, int number, uid_t user) {
  if (number < 0) return {};
  Fd file = holder.open_entry(fmt::format("fd/{}", number), O_PATH);
  if (struct stat status{}; !is_memory_file(file) || fstat(file.get(), &status) != 0 || status.st_uid != user)
    throw Error("log-ins and variables must be in a memory file of the caller's own");
  return file;
}

bool lacks_gateway(const Sandbox& sandbox) {
  return !sandbox.has_stopped && sandbox.revision()->facts.gateway_rules && !sandbox.gateway.process;
}

void start_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision) try {
  end_gateway(daemon, sandbox);
  auto [ours, theirs] = make_socket_pair();
  sandbox.gateway.process = spawn_gateway(sandbox, theirs.get());
  theirs.reset();
  Channel& channel = sandbox.gateway.channel.emplace(std::move(ours));
  // A gateway that stops reading must not hold its sandbox's changes, or its end, up for good.
  const timeval patience{kTimeToStart.count(), 0};
  checked(setsockopt(channel.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)), "limit a wait");
  // Root must not read the rules, nor be in a cgroup that a sandbox around it can reach.
  channel.expect<Done>(kTimeToStart);
  send_setup(sandbox, revision);
  channel.send(Started{.slot = confine_gateway(daemon, sandbox, revision)});
  const auto ready = channel.expect<GatewayReady>(kTimeToStart);
  for (const size_t is_udp : {0, 1})
    std::ranges::copy(ready.ports.at(is_udp), std::begin(daemon.layers[*sandbox.slot].gateway_ports[is_udp]));
} catch (const Error& error) {
  end_gateway(daemon, sandbox);
  throw Error(std::string("cannot start the gateway for host names: ") + error.what(), error.hint());
}

void prepare_gateway(Daemon& daemon, Sandbox& sandbox, const Revision& revision) {
  if (!revision.facts.gateway_rules) return;
  sandbox.gateway.is_waiting = revise_gateway(daemon, sandbox, revision);
  if (!sandbox.gateway.is_waiting) start_gateway(daemon, sandbox, revision);
}

void release_gateway(Daemon& daemon, Sandbox& sandbox) {
  if (!sandbox.revision()->facts.gateway_rules) end_gateway(daemon, sandbox);
  if (std::exchange(sandbox.gateway.is_waiting, false)) sandbox.gateway.channel->send(Done{});
}

void adopt_gateway(Daemon& daemon, Sandbox& sandbox) {
  if (access(cgroup_for(sandbox).c_str(), F_OK) != 0) return;
  const Cgroup& cgroup = sandbox.gateway.cgroup.emplace(cgroup_for(sandbox));
  const cordon_layer& served = daemon.layers[*sandbox.slot];
  const RevisionPtr revision = sandbox.revision();
  if (!revision->facts.gateway_rules) return end_gateway(daemon, sandbox);
  const auto members = [&cgroup] { return split(read_file("cgroup.procs", cgroup.fd()), '\n'); };
  const std::vector<std::string> found = members();
  if (found.size() != 1 || served.gateway != cgroup.id() || served.gateway_ports[1][0] == 0) return;
  // A change of policy may have been broken off.
  const std::optional<uint32_t> slot = daemon.layers.slot_of(cgroup.id());
  if (!slot || daemon.layers[*slot].last_revision != revision->number) return;
  daemon.programs.attach_to_cgroup(cgroup.fd(), !sandbox.enclosing, true);
  if (sandbox.is_attachment()) divert_attached(daemon, sandbox, true);
  try {
    Process gateway = Process::open(std::stoi(found[0]));
    if (members() != found) return;
    if (Fd kept = gateway.open_entry(fmt::format("fd/{}", +kGatewayLogins), O_PATH); is_memory_file(kept))
      sandbox.gateway.logins[1] = std::move(kept);
    sandbox.has_logins = static_cast<bool>(sandbox.gateway.logins[1]);
    sandbox.gateway.process = std::move(gateway);
  } catch (const Error&) {
    return;  // It has just ended, and will be replaced.
  }
}

void end_gateway(Daemon& daemon, Sandbox& sandbox) {
  Sandbox::Gateway& gateway = sandbox.gateway;
  gateway.channel.reset();
  gateway.is_waiting = false;
  if (const std::optional<Process> process = std::exchange(gateway.process, std::nullopt)) process->kill();
  if (const std::optional<Cgroup> cgroup = std::exchange(gateway.cgroup, std::nullopt)) cgroup->destroy();
  // The sandbox keeps the old cgroup's id, by which the hooks know that it has admissions.
  cordon_layer& served = daemon.layers[*sandbox.slot];
  served.gateway_ports[1][0] = 0;
  if (const auto slot = served.gateway != 0 ? daemon.layers.slot_of(served.gateway) : std::nullopt)
    daemon.layers.remove(*slot);
}

std::vector<SandboxPtr> attachments_with_gateways(const Daemon& daemon, uint64_t cgroup) {
  std::vector<SandboxPtr> found = daemon.registry.all();
  std::erase_if(found, [cgroup](const SandboxPtr& one) {
    return !one->is_attachment() || one->record.cgroup_id != cgroup || !one->revision()->facts.gateway_rules;
  });
  return found;
}

void end_diversion(const Daemon& daemon, const Sandbox& attachment) {
  if (attachment.revision()->facts.gateway_rules &&
      attachments_with_gateways(daemon, attachment.record.cgroup_id).size() == 1)
    divert_attached(daemon, attachment, false);
}

void end_stray_gateway(Daemon& daemon, uint32_t served) {
  const uint64_t id = daemon.layers[served].gateway;
  if (id == 0) return;
  for (const std::filesystem::path& path : cgroups_beneath(daemon.cgroup_root)) {
    if (is_cgroup_at(path, id)) Cgroup(path).destroy();
  }
  if (const auto slot = daemon.layers.slot_of(id)) daemon.layers.remove(*slot);
}

}  // namespace cordon
