#include "kernel/machine.h"

#include <bpf/bpf.h>
#include <net/if.h>

#include <mutex>

#include "base/error.h"
#include "base/io.h"
#include "base/paths.h"
#include "base/process.h"

namespace cordon {
namespace {

constexpr uint32_t kOnlyKey = 0;
std::mutex machine_mutex;

// Asked by root for a device that it lacks, the kernel runs modprobe twice.
uint32_t index_of_device(const std::string& name) {
  const std::string devices = "/proc/sys/net/ipv4/conf/";
  return may_exist(devices + "lo") && !may_exist(devices + name) ? 0 : if_nametoindex(name.c_str());
}

}  // namespace

cordon_machine MachineNotes::read() const {
  cordon_machine machine{};
  checked(bpf_map_lookup_elem(map_, &kOnlyKey, &machine), "read the hooks' notes on the machine");
  return machine;
}

template <typename Change>
void MachineNotes::update(const Change& change) const {
  const std::lock_guard lock(machine_mutex);
  cordon_machine machine = read();
  change(machine);
  checked(bpf_map_update_elem(map_, &kOnlyKey, &machine, BPF_ANY), "tell the hooks about the machine");
}

void MachineNotes::refresh() const {
  static const uint32_t processes = namespace_number(open_file("/proc/self/ns/pid", O_RDONLY));
  static const uint32_t network = namespace_number(open_file("/proc/self/ns/net", O_RDONLY));
  update([](cordon_machine& machine) {
    machine.pid_namespace = processes;
    machine.mirror_network = network;
    machine.mirror_device = index_of_device(CORDON_MIRROR_DEVICE);
  });
}

void MachineNotes::note_truncation_guard() const {
  update([](cordon_machine& machine) { machine.guards_truncation = 1; });
}

}  // namespace cordon
