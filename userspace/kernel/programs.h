#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "kernel/machine.h"
#include "kernel/pins.h"

namespace cordon {

// The BPF programs and their maps. Until pin(), whatever is new here vanishes with this object.
class Programs {
 public:
  // Takes up this build's pinned programs if they are there. Otherwise it loads and attaches them beside any
  // other build's, on the same maps. Only one process may do this at a time.
  Programs();

  // Makes enforcement outlive this process, then detaches what other builds had pinned.
  void pin() const;
  // The programs that must sit on a layer's cgroup. Those of another build come off afterwards.
  void attach_to_cgroup(int cgroup, bool is_outermost, bool is_gateway = false) const;
  // Likewise, those that lead an attachment's connections to its gateway.
  void set_diversion(int cgroup, bool is_wanted) const;

  // For a hook that is not always attached. It comes off when the link is closed.
  [[nodiscard]] Fd attach_on_demand(const char* name) const;
  // Attaches the hooks that network filesystems need, for good. They slow every open on the machine.
  void guard_truncation() const;
  // Lets calls wait on the network filesystem that has this tracepoint, for as long as this process runs.
  void follow(const std::string& tracepoint) const;

  [[nodiscard]] MachineNotes machine() const { return MachineNotes(map("machine")); }
  [[nodiscard]] int map(const char* name) const { return maps_.at(name).get(); }

 private:
  [[nodiscard]] Objects attach_truncation_hooks() const;
  void set_on_cgroup(int cgroup, const std::function<bool(std::string_view)>& is_wanted) const;

  Objects maps_;
  Objects programs_;  // the link of each hook, and each other program itself
  std::map<std::string, int> cgroup_attach_types_;
  mutable std::mutex mutex_;
  mutable Objects followed_;
  mutable bool guards_truncation_ = false;
};

// Throws if this kernel forbids LSM programs altogether.
void require_permission_to_load();

// Loads the programs without attaching them. Gives how many instructions the verifier went through for each.
std::map<std::string, uint32_t> verify_programs();

}  // namespace cordon
