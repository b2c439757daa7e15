#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <functional>
#include <mutex>
#include <optional>

#include "kernel/checked_table.h"
#include "kernel/programs.h"
#include "kernel/table_store.h"

namespace cordon {

// Hooks change a layer's counters while cordond reads them.
inline std::atomic_ref<__u64> shared(__u64& counter) { return std::atomic_ref(counter); }

// By which its gateway and its admissions know a sandbox or an attachment.
inline uint64_t key_of(const cordon_layer& layer) {
  return layer.kind == CORDON_ATTACHMENT ? layer.id : layer.cgroup;
}

// A guardrail or an attachment, ready for the kernel.
struct AdminLayer {
  cordon_layer settings;
  CheckedTable table;
};

// The kernel's list of layers and their tables. Thread-safe.
class Layers {
 public:
  explicit Layers(const Programs& programs);

  // From this moment the table holds for the layer's cgroup. Gives its slot.
  uint32_t add(const cordon_layer& settings, const CheckedTable& table);
  // Switches in one step. `on_switch` hears of it before the wait for the old table's readers.
  void replace(uint32_t slot, const CheckedTable& table, const std::function<void()>& on_switch = nullptr);
  // A table that belongs to no layer. Whatever leads to it must be gone before it is dropped.
  uint32_t add_spare(const CheckedTable& table);
  void drop_spare(uint32_t table);
  // The cgroup must be empty, and so must its gateway's. Its guardrails go with it.
  void remove(uint32_t slot);

  // Switches all of a sandbox's guardrails in one step.
  void set_guardrails(uint32_t sandbox, std::span<const AdminLayer> guardrails);
  // Only one thread at a time may call the next three. The first takes over from `replaced` in one step, as
  // detach() would. `on_slot` hears its slot before any hook can report for it.
  void attach(const AdminLayer& attachment, std::optional<uint32_t> replaced,
              const std::function<void(uint32_t)>& on_slot);
  // It judges nothing once this returns. Its counters can be read until discard().
  void detach(uint32_t slot);
  void discard(uint32_t slot);
  // Lets the hooks find an attachment from its gateway, until discard().
  void enter_by_id(uint32_t slot) const;
  [[nodiscard]] std::vector<uint32_t> slots_of_kind(cordon_kind kind);

  // Whether a folder above a denial of this sandbox has been renamed from outside.
  [[nodiscard]] bool has_moved_folders(uint32_t slot) const;
  [[nodiscard]] std::optional<uint32_t> slot_of(uint64_t cgroup) const;
  [[nodiscard]] cordon_layer& operator[](uint32_t slot) const { return layers_->at(slot); }

 private:
  // These want the mutex held.
  uint32_t take_slot(const cordon_layer& settings, const CheckedTable* table);
  void give_back(uint32_t slot);
  void enter(uint32_t slot);

  void withdraw(uint64_t cgroup);
  void relink(__u32& link, uint32_t next);
  // The hooks remember which layers cover a cgroup, so every change to that ends with this.
  void forget_coverage();
  [[nodiscard]] std::vector<uint32_t> hanging_from(uint32_t slot) const;
  [[nodiscard]] __u32& link_to(uint32_t slot) const;
  void forget_admissions(cordon_layer& layer) const;

  int slots_map_;
  int admissions_map_;
  int moved_folders_map_;
  Mapping<std::array<cordon_layer, CORDON_MAX_SANDBOXES>> layers_;
  Mapping<cordon_coverage> coverage_;
  std::mutex mutex_;
  TableStore tables_;
  std::bitset<CORDON_MAX_SANDBOXES> taken_;
};

// The switch for all guardrails and attachments.
class AdminSwitch {
 public:
  explicit AdminSwitch(int map) : map_(map) {}
  [[nodiscard]] cordon_admin_switch state() const;
  void set(cordon_admin_switch state) const;

 private:
  int map_;
};

}  // namespace cordon
