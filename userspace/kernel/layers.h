#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <mutex>
#include <optional>

#include "automaton/table.h"
#include "kernel/programs.h"
#include "kernel/table_store.h"

namespace cordon {

// Hooks change a layer's counters while cordond reads them.
inline std::atomic_ref<__u64> shared(__u64& counter) { return std::atomic_ref(counter); }

// The kernel's list of sandboxes and their tables. Thread-safe.
class Layers {
 public:
  explicit Layers(const Programs& programs);

  // From this moment the table holds for the layer's cgroup. Gives its slot.
  uint32_t add(const cordon_layer& settings, const Table& table);
  // Switches in one step.
  void replace(uint32_t slot, const Table& table);
  // The cgroup must be empty, and so must its gateway's.
  void remove(uint32_t slot);

  [[nodiscard]] std::optional<uint32_t> slot_of(uint64_t cgroup) const;
  [[nodiscard]] cordon_layer& operator[](uint32_t slot) const { return layers_->at(slot); }

 private:
  void forget_admissions(cordon_layer& layer) const;

  int slots_map_;
  int admissions_map_;
  Mapping<std::array<cordon_layer, CORDON_MAX_SANDBOXES>> layers_;
  std::mutex mutex_;
  TableStore tables_;
  std::bitset<CORDON_MAX_SANDBOXES> taken_;
};

}  // namespace cordon
