#pragma once

#include "layout.h"

namespace cordon {

// What the hooks know of the machine, in their map of that name. Thread-safe.
class MachineNotes {
 public:
  explicit MachineNotes(int map) : map_(map) {}

  // Notes cordond's pid namespace, and whether loopback is mirrored to Windows now.
  void refresh() const;
  [[nodiscard]] bool guards_truncation() const { return read().guards_truncation != 0; }
  void note_truncation_guard() const;

 private:
  [[nodiscard]] cordon_machine read() const;
  template <typename Change>
  void update(const Change& change) const;

  int map_;
};

}  // namespace cordon
