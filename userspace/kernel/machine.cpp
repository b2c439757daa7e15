#include "kernel/machine.h"

#include <bpf/bpf.h>
#include <net/if.h>
#include <sys/stat.h>

#include <mutex>

#include "base/error.h"
#include "base/paths.h"

namespace cordon {
namespace {

constexpr uint32_t kOnlyKey = 0;
std::mutex machine_mutex;

uint32_t namespace_number(const char* path) {
  struct stat status {};
  checked(stat(path, &status), "inspect", path);
  return static_cast<uint32_t>(status.st_ino);
}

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
  static const uint32_t processes = namespace_number("/proc/self/ns/pid");
  static const uint32_t network = namespace_number("/proc/self/ns/net");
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
