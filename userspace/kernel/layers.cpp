#include "kernel/layers.h"

#include <bpf/bpf.h>

#include <algorithm>

namespace cordon {

Layers::Layers(const Programs& programs)
    : slots_map_(programs.map("slots")),
      admissions_map_(programs.map("admissions")),
      layers_(map_array<std::array<cordon_layer, CORDON_MAX_SANDBOXES>>(programs.map("layers"))),
      tables_(programs.map("segments")) {
  uint64_t cgroup = 0;
  for (const uint64_t* previous = nullptr; bpf_map_get_next_key(slots_map_, previous, &cgroup) == 0;
       previous = &cgroup) {
    if (const auto slot = slot_of(cgroup)) {
      taken_.set(*slot);
      tables_.keep((*this)[*slot].table, (*this)[*slot].table_words);
    }
  }
}

uint32_t Layers::add(const cordon_layer& settings, const Table& table) {
  const std::lock_guard lock(mutex_);
  uint32_t slot = 0;
  while (slot < taken_.size() && taken_.test(slot)) slot++;
  if (slot == taken_.size()) throw Error("there is no room for more sandboxes", "End some.");
  cordon_layer& layer = (*this)[slot];
  layer = settings;
  layer.table = tables_.put(table.words());
  layer.table_words = static_cast<uint32_t>(table.words().size());
  if (bpf_map_update_elem(slots_map_, &layer.cgroup, &slot, BPF_NOEXIST) != 0) {
    tables_.drop(layer.table);
    throw system_error("put the cgroup under its policy");
  }
  taken_.set(slot);
  return slot;
}

void Layers::replace(uint32_t slot, const Table& table) {
  cordon_layer& layer = (*this)[slot];
  const uint32_t old_table = layer.table;
  const auto words = static_cast<uint32_t>(table.words().size());
  std::unique_lock lock(mutex_);
  const uint32_t new_table = tables_.put(table.words());
  // After a crash at any point, the recorded size still covers the table in use.
  layer.table_words = std::max(layer.table_words, words);
  std::atomic_ref(layer.table).store(new_table);
  layer.table_words = words;
  lock.unlock();
  tables_.wait_for_hooks();
  lock.lock();
  tables_.drop(old_table);
}

void Layers::forget_admissions(cordon_layer& layer) const {
  for (; layer.admissions > 0; layer.admissions--) {
    cordon_admission_key key{.sandbox = layer.cgroup};
    std::ranges::copy(layer.oldest_admission, std::begin(key.address));
    cordon_admission oldest{};
    if (bpf_map_lookup_and_delete_elem(admissions_map_, &key, &oldest) != 0) return;
    std::ranges::copy(oldest.next, std::begin(layer.oldest_admission));
  }
}

void Layers::remove(uint32_t slot) {
  cordon_layer& layer = (*this)[slot];
  forget_admissions(layer);
  const std::lock_guard lock(mutex_);
  checked(bpf_map_delete_elem(slots_map_, &layer.cgroup), "take a cgroup from its policy");
  tables_.drop(layer.table);
  taken_.reset(slot);
}

std::optional<uint32_t> Layers::slot_of(uint64_t cgroup) const {
  uint32_t slot = 0;
  if (bpf_map_lookup_elem(slots_map_, &cgroup, &slot) == 0) return slot;
  if (errno != ENOENT) throw system_error("look a cgroup's policy up");
  return std::nullopt;
}

}  // namespace cordon
