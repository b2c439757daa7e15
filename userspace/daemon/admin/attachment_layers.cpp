#include "daemon/admin/attachment_layers.h"

#include "base/text.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/supervisor.h"
#include "kernel/log.h"

namespace cordon {
namespace {

std::vector<uint32_t> stray_slots(Daemon& daemon) {
  std::vector<uint32_t> slots = daemon.layers.slots_of_kind(CORDON_ATTACHMENT);
  std::erase_if(slots,
                [&](uint32_t slot) { return daemon.registry.by_cgroup(daemon.layers[slot].id) != nullptr; });
  return slots;
}

// Each gateway is beside the cgroup, where the other's rules would not reach it.
void refuse_second_gateway(const Daemon& daemon, const Sandbox& attachment, const SandboxPtr& replaced) {
  for (const SandboxPtr& other : attachments_with_gateways(daemon, attachment.record.cgroup_id)) {
    if (other == replaced) continue;
    throw Error(
        fmt::format("the attachment {} has host names on this cgroup already", other->record.info.name),
        "Merge the two, with extends.");
  }
}

void announce_attachment(Daemon& daemon, const Sandbox& attachment) {
  const AttachmentRecord& record = attachment.record.attachment;
  daemon.dispatcher.announce(
      attachment, kStartOp,
      fmt::format("attached to {}, with {} paths: {}{}", record.policy.cgroup,
                  record.mounts_pid == 0 ? "the host's" : fmt::format("process {}'s", record.mounts_pid),
                  attachment.revision()->describe(), record.policy.audit ? "; it only audits" : ""));
}

}  // namespace

SandboxPtr attach_layer(Daemon& daemon, AttachmentRecord wanted, const std::string& cgroup,
                        MountContext& mounts, const SandboxPtr& replaced) {
  ResolveRequest request{wanted.policy};
  if (replaced && wanted.id == replaced->record.attachment.id) request.earlier = replaced->revision()->rules;
  const PackedRules rules = daemon.workers.resolve(kAttachmentsOwner, request, mounts.root()).rules;
  if (request.earlier == rules && wanted.policy == replaced->record.attachment.policy) return replaced;
  wanted.id = new_admin_layer_id();
  wanted.mounts_pid = mounts.pid();
  wanted.mounts_pid_start = mounts.start_time();
  wanted.has_roots_mounts = mounts.is_roots();
  auto attachment = std::make_shared<Sandbox>();
  attachment->record = {.info = {.id = random_hex(8),
                                 .name = wanted.policy.name,
                                 .started_us = now_us(),
                                 .audit = wanted.policy.audit,
                                 .cgroup = cgroup,
                                 .is_attachment = true},
                        .cgroup_id = cgroup_id(cgroup),
                        .attachment = wanted};
  attachment->quota_owner = kAttachmentsOwner;
  mounts.hand_to(*attachment);
  Compiled compiled = compile(daemon, *attachment, {.number = 1}, {.rules = rules});
  if (compiled.revision->facts.gateway_rules) refuse_second_gateway(daemon, *attachment, replaced);
  supervise(daemon, attachment, [&] {
    put_in_force(daemon, attachment, std::move(compiled), 0, replaced ? replaced->slot : std::nullopt);
    // It is in force, so its caller must get it whatever else fails.
    try {
      if (replaced) detach_layer(daemon, replaced, "replaced", true);
      announce_attachment(daemon, *attachment);
      if (lacks_gateway(*attachment)) start_gateway(daemon, *attachment, *attachment->revision());
    } catch (const std::exception& error) {
      log(LOG_ERR, "{}: {}", wanted.policy.name, error.what());
    }
  });
  return attachment;
}

SandboxPtr adopt_layer(Daemon& daemon, SandboxRecord record, MountContext& mounts) {
  for (const uint32_t slot : stray_slots(daemon)) {
    if (daemon.layers[slot].id != record.attachment.id) continue;
    SandboxPtr attachment = restore(daemon, std::move(record), kAttachmentsOwner);
    attachment->slot = slot;
    attachment->is_ready = true;
    mounts.hand_to(*attachment);
    attachment->mounts.mountinfo = Marks::read_mounts(attachment->mountinfo.get());
    adopt_gateway(daemon, *attachment);
    daemon.registry.add(attachment, daemon.layers[slot].id);
    return attachment;
  }
  return nullptr;
}

void detach_layer(Daemon& daemon, const SandboxPtr& attachment, const std::string& why, bool is_replaced) {
  attachment->mailbox.perform([&] { end(daemon, attachment, why, is_replaced); });
}

std::vector<std::string> cgroups_of_strays(Daemon& daemon) {
  const std::vector<uint32_t> slots = stray_slots(daemon);
  if (slots.empty()) return {};
  std::vector<std::string> cgroups;
  for (const std::filesystem::path& path : cgroups_beneath(daemon.cgroup_root)) {
    for (const uint32_t slot : slots) {
      if (is_cgroup_at(path, daemon.layers[slot].cgroup)) cgroups.push_back(path);
    }
  }
  return cgroups;
}

void remove_strays(Daemon& daemon) {
  for (const uint32_t slot : stray_slots(daemon)) {
    end_stray_gateway(daemon, slot);
    daemon.layers.detach(slot);
    daemon.layers.discard(slot);
  }
}

}  // namespace cordon
