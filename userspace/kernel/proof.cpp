#include "kernel/proof.h"

#include "base/process.h"
#include "host/cgroup.h"

namespace cordon {
namespace {

enum Outcome { kProven, kNothingRefused, kAllRefused, kNotStarted };

Outcome try_both(int gate) {
  char go = 0;
  if (read(gate, &go, 1) != 1) return kNotStarted;
  if (open("/proc/uptime", O_RDONLY | O_CLOEXEC) >= 0 || errno != EACCES) return kNothingRefused;
  return open(kReadInProof, O_RDONLY | O_CLOEXEC) >= 0 ? kProven : kAllRefused;
}

int run_child_in(const Cgroup& cgroup) {
  auto [ours, theirs] = make_socket_pair();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    ours.reset();
    _exit(try_both(theirs.get()));
  }
  cgroup.add(child);
  write_all(ours.get(), "!", "to the proof's child");
  return wait_for_exit(child);
}

// Undoes the proof, however it ends.
struct Trial {
  Layers& layers;
  Cgroup cgroup;

  void end() const {
    // In this order, since after a crash only the cgroup leads to the slot.
    if (const auto slot = layers.slot_of(cgroup.id())) layers.remove(*slot);
    cgroup.destroy();
  }
};

}  // namespace

void prove_enforcement(Layers& layers, const CheckedTable& table, const std::string& cgroup) {
  const Trial trial{layers, Cgroup::create(cgroup)};
  int outcome = kNotStarted;
  try {
    layers.add({.cgroup = trial.cgroup.id(), .owner = 1}, table);
    outcome = run_child_in(trial.cgroup);
  } catch (const Error&) {
    trial.end();
    throw;
  }
  trial.end();
  if (outcome == kNothingRefused) {
    throw Error("the BPF programs are attached, but the kernel does not run them",
                "Add bpf to the kernel's LSM list. `sudo cordon doctor` prints the boot option.");
  }
  if (outcome != kProven) {
    throw Error("the BPF programs refuse what their policy allows",
                "They may not fit this kernel. Report that, with what `uname -a` prints.");
  }
}

}  // namespace cordon
