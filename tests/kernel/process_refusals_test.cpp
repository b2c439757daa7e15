#include "refusal.h"

namespace cordon::test {
namespace {

constexpr const char* kVictim =
    "MARK=secret sh -c 'sleep 1000; : secret' & echo $! >>~/pids; await 'pgrep -P $! >>~/pids'; echo $! "
    ">victim";
constexpr const char* kVictimEnded = "sleep 0.5; ! ps -o stat= -p $(cat victim) | grep -q S";
constexpr const char* kOwnCgroup = "mkdir /sys/fs/cgroup/mine-$$; ln -s /sys/fs/cgroup/mine-$$ cgroup";

Attempt on_victim(const char* name, const char* op, const char* act,
                  const char* effect = "grep -q secret ~/out") {
  return {.name = name, .given = kVictim, .flags = "-p open --audit", .act = act, .effect = effect, .op = op};
}

// Neither the widest policy nor --audit opens any of these.
const std::vector<Attempt> kProcesses = {
    on_victim("Signal", "signal", "kill $(cat victim)", kVictimEnded),
    on_victim("Sigio", "signal", "probe sigio $(cat victim)", kVictimEnded),
    on_victim("Trace", "ptrace", "probe trace $(cat victim) && echo secret"),
    on_victim("Environment", "process.read", "cat /proc/$(cat victim)/environ"),
    on_victim("CommandLine", "process.read", "cat /proc/$(cat victim)/cmdline"),
    on_victim("WorkingDirectory", "process.read", "cat /proc/$(cat victim)/cwd/../.ssh/id"),
    on_victim("Limits", "process.change", "prlimit --pid $(cat victim) --nofile=7:7",
              "grep -q 'files  *7 ' /proc/$(cat victim)/limits"),
    on_victim("Priority", "process.change", "renice 7 $(cat victim)",
              "test $(ps -o nice= -p $(cat victim)) = 7"),
    on_victim("OomScore", "process.change", "echo 900 >/proc/$(cat victim)/oom_score_adj",
              "grep -q 900 /proc/$(cat victim)/oom_score_adj"),
    {.name = "SharedMemory",
     .given = "probe shm-put 77",
     .flags = "-p open",
     .act = "probe shm-get 77",
     .op = "ipc"},
    {.name = "RemoveSemaphore",
     .given = "ipcmk -S 1 | grep -o '[0-9]*$' >id",
     .flags = "-p open",
     .act = "ipcrm -s $(cat id)",
     .effect = "! ipcs -s -i $(cat id) | grep -q semid",
     .op = "ipc"},
    {.name = "MessageQueue",
     .given = "probe mq-put /theirs",
     .flags = "-p open",
     .act = "probe mq-take /theirs",
     .op = "file.read"},
    {.name = "RemoveMessageQueue",
     .given = "probe mq-put /kept",
     .flags = "-p open",
     .act = "probe mq-remove /kept",
     .effect = "! probe mq-take /kept",
     .op = "file.remove"},
    {.name = "Keyring", .given = "probe key-add token", .flags = "-p open", .act = "probe key-read token"},
    {.name = "Setuid",
     .as_root = "install -m 4755 /bin/cat ~/cat; echo secret >~/roots; chmod 600 ~/roots",
     .flags = "-p open",
     .act = "~/cat ~/roots"},
};
REFUSALS(Processes, kProcesses);

const std::vector<Attempt> kRootsWaysOut = {
    {.name = "CgroupProcs",
     .given = kOwnCgroup,
     .flags = "-p open --deny ~/.ssh",
     .act = "echo $$ >cgroup/cgroup.procs && cat ~/.ssh/id",
     .op = "file.write",
     .user = kRoot},
    {.name = "CloneIntoCgroup",
     .given = kOwnCgroup,
     .flags = "-p open --deny ~/.ssh",
     .act = "probe clone-into cgroup/ ~/.ssh/id",
     .op = "cgroup",
     .user = kRoot},
    {.name = "PinnedMap",
     .flags = "-p open",
     .act = "probe open-pin /sys/fs/bpf/cordon/v1/maps/slots && echo secret",
     .op = "bpf",
     .user = kRoot},
    {.name = "RemovePin",
     .given = "mkdir /sys/fs/bpf/decoy",
     .flags = "-p open",
     .act = "rmdir /sys/fs/bpf/decoy",
     .effect = "! test -e /sys/fs/bpf/decoy",
     .op = "file.remove",
     .user = kRoot},
    {.name = "Sysctl",
     .flags = "-p open",
     .act = "echo decoy >/proc/sys/kernel/core_pattern",
     .effect = "grep -q decoy /proc/sys/kernel/core_pattern",
     .op = "file.write",
     .user = kRoot},
    {.name = "CordondsFiles",
     .flags = "-p open",
     .act = "touch /run/cordon/decoy",
     .effect = "rm /run/cordon/decoy",
     .op = "file.create",
     .user = kRoot},
    {.name = "Capabilities",
     .as_root = "chmod 600 ~/outside/file",
     .flags = "-p open",
     .act = "cat ~/outside/file",
     .effect = "grep -q original ~/out",
     .user = kRoot},
    {.name = "SampleCpu",
     .as_root = "echo -1 >/proc/sys/kernel/perf_event_paranoid",
     .flags = "-p open",
     .act = "probe sample-cpu && echo secret",
     .op = "perf",
     .user = kRoot},
};
REFUSALS(Root, kRootsWaysOut);

}  // namespace
}  // namespace cordon::test
