#include "daemon/sandbox/life_cycle.h"

#include "base/volumes.h"
#include "daemon/questions/asking.h"
#include "daemon/sandbox/containers.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/placement.h"
#include "daemon/sandbox/resource_limits.h"
#include "daemon/state/records.h"
#include "kernel/log.h"

namespace cordon {
namespace {

// FNV-1a, since tags must mean the same to the next cordond. Never 0, and the top bit is clear.
uint32_t owner_tag(const SandboxInfo& info) {
  uint32_t hash = 2166136261U;
  for (const unsigned char byte : fmt::format("{} {}{}", info.uid, info.folder, info.container.id))
    hash = (hash ^ byte) * 16777619U;
  return std::max(hash >> 1, 1U);
}

cordon_kind kind_of(const Sandbox& sandbox) {
  return sandbox.is_attachment() ? CORDON_ATTACHMENT : CORDON_SANDBOX;
}

cordon_layer admin_settings(cordon_kind kind, uint64_t id, bool audit, const PolicyFacts& facts) {
  return {.audit = audit ? CORDON_AUDITING : CORDON_ENFORCING,
          .kind = kind,
          .judged = facts.judged,
          .heard = facts.heard,
          .id = id};
}

size_t memory_of(const Sandbox& sandbox, const Compiled& compiled) {
  const SandboxRecord& record = sandbox.record;
  const Revision& revision = *compiled.revision;
  size_t bytes = compiled.table.size() * sizeof(uint32_t) * revision.slots() + record.info.folder.size() +
                 record.context.bytes() + revision.bytes() + compiled.mounts.mountinfo.size();
  for (const std::string& text : compiled.mounts.former) bytes += text.size();
  for (const std::string& word : record.info.command) bytes += sizeof(std::string) + word.size();
  for (const AdminLayer& guardrail : compiled.guardrails) bytes += guardrail.table.size() * sizeof(uint32_t);
  const RevisionPtr other = sandbox.recent.at((revision.number + 1) & 1).load();
  return bytes + (other ? other->bytes() : 0);
}

// A mount keeps the names that it had when a folder above a denial was renamed.
MountTexts next_mounts(const Daemon& daemon, const Sandbox& sandbox, std::string mountinfo) {
  constexpr size_t kMostFormer = 8;
  MountTexts mounts{std::move(mountinfo)};
  if (!sandbox.slot || !daemon.layers.has_moved_folders(*sandbox.slot)) return mounts;
  mounts.former = sandbox.mounts.former;
  if (sandbox.mounts.mountinfo == mounts.mountinfo) return mounts;
  if (mounts.former.size() == kMostFormer) mounts.former.pop_back();
  mounts.former.push_back(sandbox.mounts.mountinfo);
  return mounts;
}

// A guardrail denies a volume's files by the host's paths too.
TableRequest for_guardrails(const Sandbox& sandbox, TableRequest table) {
  if (sandbox.is_container())
    table.mounts.mountinfo = with_hosts_mounts(table.mounts.mountinfo, read_file("/proc/1/mountinfo"));
  return table;
}

void note_as_current(Sandbox& sandbox, Compiled& compiled) {
  sandbox.recent.at(compiled.revision->number & 1).store(compiled.revision);
  sandbox.in_force.store(compiled.revision);
  sandbox.mounts = std::move(compiled.mounts);
  sandbox.mounts_key = new_memory_key();
  sandbox.memory_charge = std::move(compiled.memory);
  sandbox.is_stale = false;
}

void add_sandbox_layer(Daemon& daemon, const SandboxPtr& sandbox, const Compiled& compiled, uint64_t job) {
  const Revision& revision = *compiled.revision;
  daemon.programs.machine().refresh();
  start_scope(sandbox->record);
  if (!sandbox->is_container()) sandbox->cgroup.emplace(Cgroup::create(sandbox->record.info.cgroup));
  const Cgroup& cgroup = sandbox->cgroup.value();
  provide_controllers(*sandbox, revision.facts);
  set_limits(*sandbox, revision.facts);
  daemon.programs.attach_to_cgroup(cgroup.fd(), !sandbox->enclosing);
  cordon_layer settings{.cgroup = cgroup.id(),
                        .owner = owner_tag(sandbox->record.info),
                        .audit = sandbox->mode(revision),
                        .job = job,
                        .user = sandbox->record.info.uid + 1,
                        .last_revision = revision.number};
  if (const ContainerRecord& container = sandbox->record.container; sandbox->is_container())
    settings.container = {container.user_namespace, container.pid_namespace};
  sandbox->slot = daemon.layers.add(settings, compiled.table);
  daemon.layers.set_guardrails(*sandbox->slot, compiled.guardrails);
  sandbox->record.cgroup_id = cgroup.id();
  daemon.registry.add(sandbox, cgroup.id());
  save_record(sandbox->record, revision);
}

void add_attachment_layer(Daemon& daemon, const SandboxPtr& attachment, Compiled& compiled,
                          std::optional<uint32_t> replaced) {
  const SandboxRecord& record = attachment->record;
  cordon_layer settings =
      admin_settings(CORDON_ATTACHMENT, record.attachment.id, record.info.audit, compiled.revision->facts);
  settings.cgroup = record.cgroup_id;
  daemon.layers.attach({settings, std::move(compiled.table)}, replaced, [&](uint32_t slot) {
    attachment->slot = slot;
    daemon.registry.add(attachment, record.attachment.id);
  });
}

}  // namespace

TableRequest table_request_for(Daemon& daemon, const Sandbox& sandbox) {
  Marks::Placement placement = daemon.marks.place_filesystems([&] { return mounts_of(sandbox); });
  return {next_mounts(daemon, sandbox, std::move(placement.mountinfo)), std::move(placement.serials)};
}

Compiled compile(Daemon& daemon, const Sandbox& sandbox, Revision next, CompileRequest request) {
  TableRequest table = table_request_for(daemon, sandbox);
  std::vector<AdminLayer> guardrails;
  const TableRequest guarded = next.guardrails.empty() ? TableRequest() : for_guardrails(sandbox, table);
  for (const Guardrail& guardrail : next.guardrails) {
    auto done = daemon.workers.compile(
        sandbox.quota_owner, {.rules = guardrail.rules->rules, .kind = CORDON_GUARDRAIL, .table = guarded}, 0,
        sandbox.record.inherited);
    guardrails.push_back({admin_settings(CORDON_GUARDRAIL, guardrail.id, guardrail.audit, done.facts),
                          std::move(done.table.value())});
  }
  request.kind = kind_of(sandbox);
  request.table = std::move(table);
  auto done = daemon.workers.compile(sandbox.quota_owner, request, next.number, sandbox.record.inherited);
  next.rules = std::move(done.rules);
  next.facts = std::move(done.facts);
  Compiled compiled{std::make_shared<const Revision>(std::move(next)), std::move(done.table.value()),
                    std::move(guardrails), std::move(request.table->mounts)};
  if (!sandbox.is_attachment())
    compiled.memory = daemon.memory_quota.take(sandbox.quota_owner, memory_of(sandbox, compiled));
  return compiled;
}

// The record comes first, so that a restart can finish or undo whatever a crash interrupts.
void put_in_force(Daemon& daemon, const SandboxPtr& sandbox, Compiled compiled, uint64_t job,
                  std::optional<uint32_t> replaced) {
  note_as_current(*sandbox, compiled);
  // Until a sandbox has its cgroup, the next cordond could only undo it, and needs no rules for that.
  save_record(sandbox->record, sandbox->is_attachment() ? *compiled.revision : Revision());
  if (sandbox->is_attachment()) {
    add_attachment_layer(daemon, sandbox, compiled, replaced);
  } else {
    add_sandbox_layer(daemon, sandbox, compiled, job);
  }
  sandbox->is_ready = true;
}

void switch_tables(Daemon& daemon, Sandbox& sandbox, Compiled compiled) {
  sandbox.is_stale = true;
  // An attachment's neighbours hang from it as a sandbox's guardrails do.
  if (!sandbox.is_attachment()) daemon.layers.set_guardrails(*sandbox.slot, compiled.guardrails);
  std::atomic_ref mode(daemon.layers[*sandbox.slot].audit);
  // A container's mode can change. Each table is enforced at least as long as its own policy says.
  if (sandbox.mode(*compiled.revision) == CORDON_ENFORCING) mode = CORDON_ENFORCING;
  daemon.layers.replace(*sandbox.slot, compiled.table, compiled.on_switch);
  mode = sandbox.mode(*compiled.revision);
  note_as_current(sandbox, compiled);
}

void follow_mounts(Daemon& daemon, Sandbox& sandbox) {
  if (!sandbox.is_stale && mounts_of(sandbox) == sandbox.mounts.mountinfo) return;
  sandbox.is_stale = true;
  const RevisionPtr revision = sandbox.revision();
  Compiled compiled = compile(daemon, sandbox, *revision, {.rules = revision->rules});
  compiled.revision = revision;
  // The cordond before this one may have died in the middle of a change.
  set_limits(sandbox, revision->facts);
  switch_tables(daemon, sandbox, std::move(compiled));
}

SandboxPtr restore(Daemon& daemon, SandboxRecord record, QuotaOwner owner) {
  auto sandbox = std::make_shared<Sandbox>();
  sandbox->record = std::move(record);
  sandbox->quota_owner = owner;
  sandbox->is_stale = true;
  const auto read = [&](uint32_t number, const PackedRules& rules, cordon_kind kind) {
    return Revision{number, rules, daemon.workers.compile(owner, {.rules = rules, .kind = kind}).facts};
  };
  SandboxRecord& kept = sandbox->record;
  Revision revision = read(kept.revision, std::exchange(kept.rules, {}), kind_of(*sandbox));
  revision.names = std::exchange(kept.context.policies, {});
  for (const GuardrailRecord& guardrail : std::exchange(kept.guardrails, {})) {
    revision.guardrails.push_back(
        {guardrail.id, guardrail.name, guardrail.audit,
         std::make_shared<const Revision>(read(0, guardrail.rules, CORDON_GUARDRAIL))});
  }
  sandbox->in_force.store(std::make_shared<const Revision>(std::move(revision)));
  sandbox->recent.at(kept.revision & 1).store(sandbox->revision());
  return sandbox;
}

void end(Daemon& daemon, const SandboxPtr& sandbox, const std::string& why, bool is_replaced) {
  const bool is_attachment = sandbox->is_attachment();
  // Until it is ready, its cgroup is all that would lead to its slot after a crash, and holds no command.
  if (sandbox->slot && !sandbox->is_ready && !is_attachment) {
    end_gateway(daemon, *sandbox);
    if (daemon.layers.slot_of(daemon.layers[*sandbox->slot].cgroup) == sandbox->slot)
      daemon.layers.remove(*sandbox->slot);
  }
  if (sandbox->is_ready) report_limits(daemon, *sandbox);
  // Once the cgroup has gone nothing can enter it, and only then may a command's policy go.
  if (sandbox->cgroup && sandbox->is_container()) sandbox->cgroup->kill_all();
  if (sandbox->cgroup && !sandbox->is_container()) sandbox->cgroup->destroy();
  if (sandbox->is_ready) {
    if (is_attachment && !is_replaced) daemon.layers.detach(*sandbox->slot);
    end_gateway(daemon, *sandbox);
    if (is_attachment) end_diversion(daemon, *sandbox);
    daemon.dispatcher.drain(*sandbox);
    stop_asking(daemon, *sandbox, "the sandbox has ended");
    const uint64_t happened = sandbox->outcome.happened = shared(daemon.layers[*sandbox->slot].happened);
    daemon.dispatcher.announce(*sandbox, kEndOp,
                               fmt::format("{}{} events in all", why.empty() ? "" : why + "; ", happened));
  }
  end_scope(sandbox->record);
  daemon.registry.remove(sandbox);
  if (sandbox->is_ready)
    is_attachment ? daemon.layers.discard(*sandbox->slot) : daemon.layers.remove(*sandbox->slot);
  sandbox->mailbox.close();
  delete_record(sandbox->record);
}

}  // namespace cordon
