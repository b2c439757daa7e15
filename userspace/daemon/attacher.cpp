#include "daemon/attacher.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "base/text.h"
#include "daemon/guardrails.h"
#include "daemon/records.h"

namespace cordon {
namespace {

SandboxPtr make_attachment(SandboxRecord record, Viewer& viewer) {
  auto attachment = std::make_shared<Sandbox>();
  attachment->in_force =
      std::make_shared<const Revision>(0, std::exchange(record.rules, {}), std::vector<std::string>());
  attachment->record = std::move(record);
  attachment->mountinfo = viewer.take_mountinfo();
  return attachment;
}

}  // namespace

Overseer Attacher::compile_for(Sandbox& attachment) {
  const SandboxRecord& record = attachment.record;
  Marks::Placement placement = marks_.place_filesystems(attachment.mountinfo.get());
  Overseer overseer = compile_overseer(CORDON_ATTACHMENT, record.attachment.id, record.info.audit,
                                       attachment.revision()->policy, placement.mounts, {placement.serials});
  overseer.settings.cgroup = record.cgroup_id;
  attachment.mounts_fingerprint = placement.fingerprint;
  attachment.mounts = std::make_shared<const MountTable>(std::move(placement.mounts));
  return overseer;
}

SandboxPtr Attacher::attach(AttachmentRecord wanted, const std::string& cgroup, Viewer& viewer,
                            const SandboxPtr& replaced) {
  std::vector<Rule> rules = resolve_admin_policy(wanted.policy, viewer.viewpoint()).rules;
  if (replaced && wanted.id == replaced->record.attachment.id) {
    const RevisionPtr old = replaced->revision();
    rules = changed_rules(old->policy, std::move(rules), true);
    if (rules == old->policy.rules && wanted.policy == replaced->record.attachment.policy) return replaced;
  }
  wanted.id = new_overseer_id();
  wanted.viewer = viewer.pid();
  wanted.viewer_start = viewer.start_time();
  wanted.has_roots_mounts = viewer.is_roots();
  SandboxPtr attachment = make_attachment({.info = {.id = random_hex(8),
                                                    .name = wanted.policy.name,
                                                    .started_us = now_us(),
                                                    .audit = wanted.policy.audit,
                                                    .cgroup = cgroup,
                                                    .is_attachment = true},
                                           .cgroup_id = cgroup_id(cgroup),
                                           .rules = std::move(rules),
                                           .attachment = wanted},
                                          viewer);
  const Overseer overseer = compile_for(*attachment);
  try {
    // Its events may come before it knows its slot.
    const std::lock_guard lock(attachment->delivery);
    save_record(attachment->record, *attachment->revision());
    registry_.add(attachment, wanted.id);
    attachment->slot = layers_.attach(overseer, replaced ? replaced->slot : std::nullopt);
  } catch (const std::exception&) {
    registry_.remove(attachment);
    delete_record(attachment->record);
    throw;
  }
  // It is in force, so its caller must get it whatever else fails.
  try {
    watch_over(attachment);
    if (replaced) finish(replaced, "replaced");
    dispatcher_.announce(
        *attachment, kStartOp,
        fmt::format("attached to {}, with {} paths: {}{}", wanted.policy.cgroup,
                    viewer.pid() == 0 ? "the host's" : fmt::format("process {}'s", viewer.pid()),
                    describe_policy(*attachment->revision()), wanted.policy.audit ? "; it only audits" : ""));
  } catch (const std::exception& error) {
    spdlog::error("{}: {}", wanted.policy.name, printable(error.what()));
  }
  return attachment;
}

SandboxPtr Attacher::adopt(SandboxRecord record, Viewer& viewer) {
  SandboxPtr attachment = make_attachment(std::move(record), viewer);
  for (const uint32_t slot : layers_.attachments()) {
    if (layers_[slot].id != attachment->record.attachment.id) continue;
    attachment->slot = slot;
    registry_.add(attachment, layers_[slot].id);
    follow_mounts(*attachment, true);
    return attachment;
  }
  return nullptr;
}

void Attacher::follow_mounts(Sandbox& attachment, bool is_known_to_differ) try {
  const std::lock_guard lock(attachment.change);
  if (attachment.final_count) return;
  const size_t known =
      std::exchange(attachment.mounts_fingerprint, Marks::fingerprint_of(attachment.mountinfo.get()));
  if (is_known_to_differ || known != attachment.mounts_fingerprint)
    layers_.replace(*attachment.slot, compile_for(attachment).table);
} catch (const std::exception& error) {
  spdlog::warn("{} keeps its old mount table: {}", attachment.record.info.name, printable(error.what()));
}

void Attacher::attend(Sandbox& attachment) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPause(1);
  for (auto next_look = Clock::now() + kPause;;) {
    std::array<pollfd, 3> watched = {{{attachment.ended.fd(), POLLIN, 0},
                                      {attachment.mountinfo.get(), POLLPRI, 0},
                                      {attachment.inbox.fd(), POLLIN, 0}}};
    wait_for(watched, kPause);
    if (watched[0].revents != 0) return;
    const bool is_time = Clock::now() >= next_look;
    if (is_time) next_look = Clock::now() + kPause;
    if (watched[1].revents != 0 || is_time) follow_mounts(attachment, watched[1].revents != 0);
    // One user's flood would otherwise become a second flood, of `lost`.
    dispatcher_.deliver(attachment, is_time ? Dispatcher::Losses::kTell : Dispatcher::Losses::kGather);
  }
}

void Attacher::watch_over(const SandboxPtr& attachment) {
  std::thread([this, attachment] {
    for (;;) {
      try {
        attend(*attachment);
        return;
      } catch (const std::exception& error) {
        spdlog::error("{}: {}", attachment->record.info.name, printable(error.what()));
      }
    }
  }).detach();
}

void Attacher::finish(const SandboxPtr& attachment, const std::string& why) {
  const std::lock_guard lock(attachment->change);
  dispatcher_.drain(*attachment);
  attachment->final_count = shared(layers_[*attachment->slot].happened).load();
  dispatcher_.announce(*attachment, kEndOp,
                       fmt::format("{}; {} events in all", why, *attachment->final_count));
  registry_.remove(attachment);
  layers_.discard(*attachment->slot);
  attachment->ended.ring();
  delete_record(attachment->record);
}

void Attacher::end(const SandboxPtr& attachment, const std::string& why) {
  layers_.detach(*attachment->slot);
  finish(attachment, why);
}

std::vector<uint32_t> Attacher::strays() const {
  std::vector<uint32_t> slots = layers_.attachments();
  std::erase_if(slots, [this](uint32_t slot) { return registry_.by_cgroup(layers_[slot].id) != nullptr; });
  return slots;
}

std::vector<std::string> Attacher::cgroups_of_strays(const std::string& cgroup_root) const {
  const std::vector<uint32_t> slots = strays();
  if (slots.empty()) return {};
  std::vector<std::string> cgroups;
  for (const std::filesystem::path& path : cgroups_beneath(cgroup_root)) {
    for (const uint32_t slot : slots) {
      if (is_cgroup_at(path, layers_[slot].cgroup)) cgroups.push_back(path);
    }
  }
  return cgroups;
}

void Attacher::remove_strays() {
  for (const uint32_t slot : strays()) {
    layers_.detach(slot);
    layers_.discard(slot);
  }
}

}  // namespace cordon
