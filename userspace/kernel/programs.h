#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"

struct cordon_bpf;

namespace cordon {

// The BPF programs and their maps. Until pin(), everything here vanishes with this object.
class Programs {
 public:
  // Loads the programs, taking over the pinned maps of an earlier cordond if there are any.
  Programs();
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;
  ~Programs();

  void attach();
  // Makes enforcement outlive this process, then detaches what an earlier cordond had pinned.
  void pin();

  // The programs that must sit on a sandbox's cgroup. Those of an earlier cordond come off afterwards.
  void attach_to_cgroup(int cgroup) const;

  [[nodiscard]] int map(const char* name) const;
  // For each loaded program, its name and how many instructions the verifier went through.
  [[nodiscard]] std::vector<std::pair<std::string, uint32_t>> verifier_counts() const;

 private:
  std::unique_ptr<cordon_bpf, void (*)(cordon_bpf*)> skeleton_;
  std::vector<std::pair<std::string, Fd>> links_;
};

}  // namespace cordon
