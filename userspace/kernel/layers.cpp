#include "kernel/layers.h"

#include <bpf/bpf.h>
#include <sys/random.h>

#include <algorithm>

namespace cordon {

Layers::Layers(const Programs& programs)
    : slots_map_(programs.map("slots")),
      admissions_map_(programs.map("admissions")),
      moved_folders_map_(programs.map("moved_folders")),
      layers_(map_array<std::array<cordon_layer, CORDON_MAX_SANDBOXES>>(programs.map("layers"))),
      coverage_(map_array<cordon_coverage>(programs.map("coverage"))),
      tables_(programs.map("segments")) {
  // The earlier cordond may have died in the middle of a change, and a hook may still hold a slot that it
  // gave up.
  forget_coverage();
  tables_.wait_for_hooks();
  std::vector<uint64_t> by_id;
  for (const uint64_t cgroup : keys_of<uint64_t>(slots_map_)) {
    const std::optional<uint32_t> head = slot_of(cgroup);
    if (!head) continue;
    if (const cordon_layer& layer = (*this)[*head]; layer.cgroup != cgroup) {
      by_id.push_back(cgroup);
      continue;
    }
    std::vector<uint32_t> slots = hanging_from(*head);
    slots.push_back(*head);
    for (const uint32_t slot : slots) {
      taken_.set(slot);
      if ((*this)[slot].kind != CORDON_HANGER) tables_.keep((*this)[slot].table, (*this)[slot].table_words);
    }
  }
  // It may also have died between detaching an attachment and discarding it.
  for (const uint64_t id : by_id) {
    const uint32_t slot = slot_of(id).value();
    if (taken_.test(slot)) continue;
    forget_admissions((*this)[slot]);
    bpf_map_delete_elem(slots_map_, &id);
  }
}

void Layers::forget_coverage() {
  uint64_t epoch = 0;
  checked(getrandom(&epoch, sizeof(epoch), 0), "get random bytes");
  shared(coverage_->epoch) = epoch;
}

uint32_t Layers::take_slot(const cordon_layer& settings, const CheckedTable* table) {
  uint32_t slot = 0;
  while (slot < taken_.size() && taken_.test(slot)) slot++;
  // Users must not be able to keep an attachment from coming back.
  constexpr size_t kKeptForAttachments = 128;
  const bool is_users = settings.kind == CORDON_SANDBOX || settings.kind == CORDON_GUARDRAIL;
  if (slot >= taken_.size() - (is_users ? kKeptForAttachments : 0))
    throw Error("there is no room for more sandboxes", "End some.");
  cordon_layer& layer = (*this)[slot];
  layer = settings;
  if (table != nullptr) {
    layer.table = tables_.put(*table);
    layer.table_words = static_cast<uint32_t>(table->size());
  }
  taken_.set(slot);
  return slot;
}

void Layers::give_back(uint32_t slot) {
  if ((*this)[slot].kind != CORDON_HANGER) tables_.drop((*this)[slot].table);
  taken_.reset(slot);
}

void Layers::enter(uint32_t slot) {
  const uint64_t cgroup = (*this)[slot].cgroup;
  if (bpf_map_update_elem(slots_map_, &cgroup, &slot, BPF_NOEXIST) == 0) return forget_coverage();
  const Error failure = system_error("put the cgroup under its policy");
  give_back(slot);
  throw Error(failure);
}

void Layers::withdraw(uint64_t cgroup) {
  checked(bpf_map_delete_elem(slots_map_, &cgroup), "take a cgroup from its policy");
  forget_coverage();
}

void Layers::relink(__u32& link, uint32_t next) {
  std::atomic_ref(link).store(next);
  forget_coverage();
}

uint32_t Layers::add(const cordon_layer& settings, const CheckedTable& table) {
  const std::lock_guard lock(mutex_);
  const uint32_t slot = take_slot(settings, &table);
  enter(slot);
  return slot;
}

void Layers::replace(uint32_t slot, const CheckedTable& table, const std::function<void()>& on_switch) {
  cordon_layer& layer = (*this)[slot];
  const uint32_t old_table = layer.table;
  const auto words = static_cast<uint32_t>(table.size());
  std::unique_lock lock(mutex_);
  const uint32_t new_table = tables_.put(table);
  // After a crash at any point, the recorded size still covers the table in use.
  layer.table_words = std::max(layer.table_words, words);
  std::atomic_ref(layer.table).store(new_table);
  layer.table_words = words;
  lock.unlock();
  if (on_switch) on_switch();
  drop_spare(old_table);
}

uint32_t Layers::add_spare(const CheckedTable& table) {
  const std::lock_guard lock(mutex_);
  return tables_.put(table);
}

void Layers::drop_spare(uint32_t table) {
  tables_.wait_for_hooks();
  const std::lock_guard lock(mutex_);
  tables_.drop(table);
}

void Layers::forget_admissions(cordon_layer& layer) const {
  for (; layer.admissions > 0; layer.admissions--) {
    cordon_admission_key key{.sandbox = key_of(layer)};
    std::ranges::copy(layer.oldest_admission, std::begin(key.address));
    cordon_admission oldest{};
    if (bpf_map_lookup_and_delete_elem(admissions_map_, &key, &oldest) != 0) return;
    std::ranges::copy(oldest.next, std::begin(layer.oldest_admission));
  }
}

bool Layers::has_moved_folders(uint32_t slot) const {
  const uint32_t moves = std::atomic_ref((*this)[slot].moves).load();
  return CORDON_MOVES_OF(moves) != 0;
}

void Layers::remove(uint32_t slot) {
  cordon_layer& layer = (*this)[slot];
  forget_admissions(layer);
  if (has_moved_folders(slot)) {
    for (const cordon_moved_folder& folder : keys_of<cordon_moved_folder>(moved_folders_map_)) {
      if (folder.sandbox == layer.cgroup) bpf_map_delete_elem(moved_folders_map_, &folder);
    }
  }
  const std::lock_guard lock(mutex_);
  withdraw(layer.cgroup);
  for (const uint32_t guardrail : hanging_from(slot)) give_back(guardrail);
  give_back(slot);
}

std::optional<uint32_t> Layers::slot_of(uint64_t cgroup) const {
  uint32_t slot = 0;
  if (bpf_map_lookup_elem(slots_map_, &cgroup, &slot) == 0) return slot;
  if (errno != ENOENT) throw system_error("look a cgroup's policy up");
  return std::nullopt;
}

}  // namespace cordon
