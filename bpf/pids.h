// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Processes have a number in each pid namespace around them. Under WSL, or in a container, cordond's is not
// the first.
#pragma once

#include "common.h"

INLINE __u64 upid_at(__u64 pid, __u32 level) {
  return pid + OFFSET_OF(pid, numbers) + (__u64)level * bpf_core_type_size(struct upid);
}

enum { MAX_NAMESPACE_DEPTH = 33 };

INLINE __u32 namespace_at(__u64 pid, __u32 level) { return FIELD(upid, upid_at(pid, level), ns, ns.inum); }

// A pid's number in its namespace of that level. Level 0 is the host's.
INLINE __u32 number_at(__u64 pid, __u32 level) { return FIELD(upid, upid_at(pid, level), nr); }

// The number by which cordond knows it, or 0 for one that cordond cannot see.
GLOBAL int known_number(__u64 pid) {
  struct cordon_machine* machine = this_machine();
  if (!machine || !pid) return 0;
#pragma nounroll
  for (__u32 level = 0; level < MAX_NAMESPACE_DEPTH && level <= FIELD(pid, pid, level); level++) {
    if (namespace_at(pid, level) == machine->pid_namespace) return (int)number_at(pid, level);
  }
  return 0;
}

// Whether the current task is in neither this pid namespace nor one beneath it. No task can leave one.
INLINE int is_outside_namespace(__u32 pid_namespace) {
  struct pid* pid = bpf_get_current_task_btf()->thread_pid;
  __u32 level = pid->level;
  __u64 address = address_of(pid);
  if (!address) return false;
#pragma nounroll
  for (__u32 above = 0; above < MAX_NAMESPACE_DEPTH && above <= level; above++) {
    if (namespace_at(address, level - above) == pid_namespace) return false;
  }
  return true;
}

INLINE __u32 process_number(__u64 task) {
  return known_number((__u64)FIELD(task_struct, task, group_leader, thread_pid));
}

INLINE __u32 current_thread(void) {
  return known_number((__u64)FIELD(task_struct, bpf_get_current_task(), thread_pid));
}
