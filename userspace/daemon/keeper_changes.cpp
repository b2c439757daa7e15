// The part of Keeper that compiles tables, and gives a running sandbox a new one.
#include <spdlog/spdlog.h>

#include "automaton/compiler.h"
#include "base/text.h"
#include "daemon/keeper.h"
#include "daemon/limiter.h"
#include "daemon/records.h"

namespace cordon {
namespace {

size_t memory_of(const Sandbox& sandbox, const Revision& revision, const MountTable& mounts,
                 const Table& table) {
  const SandboxRecord& record = sandbox.record;
  size_t bytes =
      table.words().size_bytes() + record.info.folder.size() + record.setting.bytes() + revision.bytes();
  for (const Mount& mount : mounts.mounts()) bytes += sizeof(mount) + mount.root.size() + mount.point.size();
  for (const std::string& word : record.info.command) bytes += sizeof(std::string) + word.size();
  // Its rules by name are kept once more, and its gateway has a table too.
  bytes *= revision.slots();
  const RevisionPtr other = sandbox.recent.at((revision.number + 1) & 1);
  return bytes + (other ? other->bytes() * other->slots() : 0);
}

}  // namespace

void Keeper::Compiled::charge_to(Sandbox& sandbox) {
  sandbox.mounts_fingerprint = placement.fingerprint;
  sandbox.memory_charge = std::move(charge);
  sandbox.mounts = std::make_shared<const MountTable>(std::move(placement.mounts));
}

Keeper::Compiled Keeper::compile_for(const Sandbox& sandbox, const Revision& revision) {
  const auto turn = compilers_.take(sandbox.payer);
  Marks::Placement placement = marks_.place_filesystems(sandbox.mountinfo.get());
  Table table = compile(revision.policy, placement.mounts,
                        {placement.serials, sandbox.record.inherited, revision.number});
  Quota::Charge charge =
      memory_quota_.take(sandbox.payer, memory_of(sandbox, revision, placement.mounts, table));
  return {std::move(table), std::move(placement), std::move(charge)};
}

void Keeper::follow_mounts(Sandbox& sandbox, bool is_known_to_differ) {
  const std::lock_guard lock(sandbox.change);
  if (sandbox.final_count || !sandbox.slot) return;
  const size_t known = sandbox.mounts_fingerprint;
  try {
    sandbox.mounts_fingerprint = Marks::fingerprint_of(sandbox.mountinfo.get());
    if (known == sandbox.mounts_fingerprint && !is_known_to_differ) return;
    Compiled compiled = compile_for(sandbox, *sandbox.revision());
    compiled.charge_to(sandbox);
    layers_.replace(*sandbox.slot, compiled.table);
    // The cordond before this one may have died in the middle of a change.
    if (known == 0) set_limits(sandbox, sandbox.revision()->policy);
  } catch (const std::exception& error) {
    // The table may still be an earlier policy's, so this is tried again.
    if (known == 0) sandbox.mounts_fingerprint = 0;
    spdlog::warn("{} keeps its old mount table, so new filesystems are refused: {}", sandbox.record.info.name,
                 printable(error.what()));
  }
}

bool Keeper::change(Sandbox& sandbox, ChangeRequest request) {
  const std::lock_guard lock(sandbox.change);
  if (sandbox.final_count || !sandbox.is_ready || !sandbox.launcher) throw Error("the sandbox has ended");
  const RevisionPtr old = sandbox.revision();
  if (request.revision != old->number) return false;
  // A gateway may have admitted addresses under the number of a change that failed.
  __u64& last_number = layers_[*sandbox.slot].last_revision;
  last_number += (last_number - old->number) % 2 + 1;
  const auto next = std::make_shared<const Revision>(
      last_number, changed_rules(old->policy, std::move(request.rules), request.replaces),
      request.replaces ? std::move(request.policies) : old->names);
  Compiled compiled = compile_for(sandbox, *next);
  Quota::Charge slots = next->slots() != old->slots() ? sandbox_quota_.take(sandbox.payer, next->slots())
                                                      : sandbox.count_charge;
  provide_controllers(sandbox, next->policy);

  const std::shared_ptr<void> tell(nullptr, [&sandbox](void* /*nothing*/) {
    sandbox.revised.ring();
    sandbox.revised_for_launcher.ring();
  });
  const RevisionPtr earlier = sandbox.recent.at(next->number & 1).exchange(next);
  try {
    gateways_.prepare(sandbox, *next);
    // From here on, a cordond that takes over completes the change.
    save_record(sandbox.record, *next);
    set_limits(sandbox, next->policy);
    layers_.replace(*sandbox.slot, compiled.table);
  } catch (const std::exception&) {
    sandbox.mounts_fingerprint = 0;  // Its table is compiled again, in case that has been switched.
    sandbox.recent.at(next->number & 1) = earlier;
    gateways_.end(sandbox);
    save_record(sandbox.record, *old);
    set_limits(sandbox, old->policy);
    throw;
  }
  sandbox.in_force = next;
  sandbox.count_charge = std::move(slots);
  compiled.charge_to(sandbox);
  gateways_.proceed(sandbox);
  return true;
}

}  // namespace cordon
