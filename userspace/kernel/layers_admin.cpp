// The part of Layers that hangs guardrails and attachments from a cgroup. Hooks may be walking a chain, so it
// changes by single stores, and a slot is reused only after they have ended.
#include <bpf/bpf.h>

#include "kernel/layers.h"

namespace cordon {

std::vector<uint32_t> Layers::hanging_from(uint32_t slot) const {
  std::vector<uint32_t> slots;
  for (uint32_t next = (*this)[slot].next; next != 0; next = (*this)[next - 1].next)
    slots.push_back(next - 1);
  return slots;
}

__u32& Layers::link_to(uint32_t slot) const {
  uint32_t before = slot_of((*this)[slot].cgroup).value();
  while ((*this)[before].next != slot + 1) before = (*this)[before].next - 1;
  return (*this)[before].next;
}

void Layers::set_guardrails(uint32_t sandbox, std::span<const AdminLayer> guardrails) {
  cordon_layer& head = (*this)[sandbox];
  const std::vector<uint32_t> old = hanging_from(sandbox);
  std::unique_lock lock(mutex_);
  uint32_t next = 0;
  try {
    for (auto guardrail = guardrails.rbegin(); guardrail != guardrails.rend(); ++guardrail) {
      cordon_layer settings = guardrail->settings;
      settings.cgroup = head.cgroup;
      settings.owner = head.owner;
      settings.job = head.job;
      settings.next = next;
      next = take_slot(settings, &guardrail->table) + 1;
    }
  } catch (const Error&) {
    for (; next != 0; next = (*this)[next - 1].next) give_back(next - 1);
    throw;
  }
  relink(head.next, next);
  if (old.empty()) return;
  lock.unlock();
  tables_.wait_for_hooks();
  lock.lock();
  for (const uint32_t slot : old) give_back(slot);
}

void Layers::attach(const AdminLayer& attachment, std::optional<uint32_t> replaced,
                    const std::function<void(uint32_t)>& on_slot) {
  std::unique_lock lock(mutex_);
  const uint64_t cgroup = attachment.settings.cgroup;
  const uint32_t slot = take_slot(attachment.settings, &attachment.table);
  std::optional<uint32_t> hanger = slot_of(cgroup);
  try {
    if (hanger && (*this)[*hanger].kind != CORDON_HANGER) throw Error("this cgroup is a sandbox's");
    on_slot(slot);
    if (!hanger) enter(hanger.emplace(take_slot({.cgroup = cgroup, .kind = CORDON_HANGER}, nullptr)));
  } catch (const Error&) {
    give_back(slot);
    throw;
  }
  __u32& link = replaced ? link_to(*replaced) : (*this)[*hanger].next;
  (*this)[slot].next = replaced ? (*this)[*replaced].next : link;
  relink(link, slot + 1);
  lock.unlock();
  if (replaced) tables_.wait_for_hooks();
}

void Layers::detach(uint32_t slot) {
  const cordon_layer& layer = (*this)[slot];
  const uint32_t hanger = slot_of(layer.cgroup).value();
  relink(link_to(slot), layer.next);
  const bool was_last = (*this)[hanger].next == 0;
  if (was_last) withdraw(layer.cgroup);
  tables_.wait_for_hooks();
  if (was_last) discard(hanger);
}

void Layers::enter_by_id(uint32_t slot) const {
  checked(bpf_map_update_elem(slots_map_, &(*this)[slot].id, &slot, BPF_ANY),
          "lead a gateway to its attachment");
}

void Layers::discard(uint32_t slot) {
  if (cordon_layer& layer = (*this)[slot]; layer.kind == CORDON_ATTACHMENT) {
    forget_admissions(layer);
    bpf_map_delete_elem(slots_map_, &layer.id);
  }
  const std::lock_guard lock(mutex_);
  give_back(slot);
}

std::vector<uint32_t> Layers::slots_of_kind(cordon_kind kind) {
  const std::lock_guard lock(mutex_);
  std::vector<uint32_t> slots;
  for (uint32_t slot = 0; slot < taken_.size(); slot++) {
    if (taken_.test(slot) && (*this)[slot].kind == kind) slots.push_back(slot);
  }
  return slots;
}

cordon_admin_switch AdminSwitch::state() const {
  const uint32_t key = 0;
  uint32_t value = 0;
  checked(bpf_map_lookup_elem(map_, &key, &value), "read whether the administrator's policies hold");
  return static_cast<cordon_admin_switch>(value);
}

void AdminSwitch::set(cordon_admin_switch state) const {
  const uint32_t key = 0;
  const uint32_t value = state;
  checked(bpf_map_update_elem(map_, &key, &value, BPF_ANY), "switch the administrator's policies");
}

}  // namespace cordon
