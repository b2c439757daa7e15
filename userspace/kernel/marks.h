#pragma once

#include <map>
#include <mutex>

#include "base/process.h"
#include "kernel/programs.h"
#include "layout.h"

namespace cordon {

// The marks that cordond and the hooks leave for each other on kernel objects. Thread-safe.
class Marks {
 public:
  explicit Marks(const Programs& programs);

  using Serials = std::map<uint32_t, uint32_t>;  // by device
  struct Placement {
    std::string mountinfo;
    Serials serials;
  };
  // Reads a mount table, gives each filesystem in it a serial, and attaches the hooks that they need.
  [[nodiscard]] Placement place_filesystems(const std::function<std::string()>& read_table) const;
  static std::string read_mounts(int mountinfo);

  // Lets the hooks recognise the file behind a descriptor for as long as anyone holds it.
  cordon_inherited mark_inherited(const Process& holder, int number);
  cordon_inherited mark_inherited(const Process& holder, int number, int mode);

  void mark_control_socket(int listener) const;
  // The cgroup of the innermost sandbox that covered the caller when it connected, or 0.
  [[nodiscard]] uint64_t caller_of(int connection) const;

 private:
  [[nodiscard]] uint32_t serial_of(uint32_t device) const;

  const Programs& programs_;
  int filesystems_;
  int inode_marks_;
  int socket_marks_;
  std::mutex inode_mutex_;
  mutable std::mutex serials_mutex_;
  mutable Serials last_serials_;
};

}  // namespace cordon
