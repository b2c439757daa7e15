// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks that keep a sandbox in its cgroup and away from other processes.
#pragma once

#include "report.h"
#include "tasks.h"

INLINE int touch(struct task_struct* task, enum cordon_op op) {
  struct request request = {.op = op};
  if (!find_layers(&request)) return 0;
  aim_at_task(&request, address_of(task));
  return enforce(&request, judge_membership);
}

SEC("lsm/task_kill")
int BPF_PROG(task_kill, struct task_struct* task, void* info, int signal, const struct cred* sender) {
  // With a sender given, a driver is delivering for some other task.
  if (address_of(sender)) return 0;
  struct request request = {.op = signal ? CORDON_OP_SIGNAL : CORDON_OP_INSPECT, .detail = signal};
  if (!find_layers(&request)) return 0;
  // A signal to the command's own group also meets this helper, of which its sender knows nothing.
  char name[sizeof(CORDON_ANCHOR_NAME) + 1] = {};
  BPF_CORE_READ_STR_INTO(&name, task, comm);
  if (IS_NAMED(name, CORDON_ANCHOR_NAME)) request.flags = SILENT;
  aim_at_task(&request, address_of(task));
  return enforce(&request, judge_membership);
}

// Also guards /proc/PID/{environ,fd,root}, process_vm_readv and pidfd_getfd.
SEC("lsm/ptrace_access_check")
int BPF_PROG(ptrace_access_check, struct task_struct* task, unsigned int mode) {
  struct request request = {.op = mode & PTRACE_MODE_ATTACH ? CORDON_OP_PTRACE : CORDON_OP_INSPECT,
                            .flags = mode & PTRACE_MODE_NOAUDIT ? SILENT : 0};
  if (!find_layers(&request)) return 0;
  __u64 target = address_of(task);
  aim_at_task(&request, target);
  int result = enforce(&request, judge_membership);
  if (!result) remember_namespace_of(target);
  return result;
}

// This would make a tracer of a parent that never asked.
SEC("lsm/ptrace_traceme")
int BPF_PROG(ptrace_traceme, struct task_struct* parent) { return touch(parent, CORDON_OP_PTRACE); }

#define STEERING_HOOK(hook) \
  SEC("lsm/" #hook) int BPF_PROG(hook, struct task_struct* task) { return touch(task, CORDON_OP_STEER); }

STEERING_HOOK(task_setrlimit)
STEERING_HOOK(task_setnice)
STEERING_HOOK(task_setioprio)
STEERING_HOOK(task_setscheduler)

// This hook gets no task, only its credentials. task_setrlimit judges changes.
SEC("lsm/task_prlimit")
int BPF_PROG(task_prlimit, const struct cred* own, const struct cred* other, unsigned int flags) {
  struct request request = {.op = CORDON_OP_INSPECT};
  if (flags & LSM_PRLIMIT_WRITE || !find_layers(&request)) return 0;
  __u64 task = first_task(find_pid(own_pid_level(), prlimit_process()), PIDTYPE_PID);
  if ((__u64)FIELD(task_struct, task, real_cred) == address_of(other)) aim_at_task(&request, task);
  return enforce(&request, judge_membership);
}

// `detail` is the group's number. A shell that exits goes back to the group in which it started.
GLOBAL int judge_group(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  struct cordon_layer* layer = layer_at(request, index);
  if (layer && request->detail && layer->job == request->detail) return CORDON_ALLOWED;
  return judge_membership(request, index);
}

// When one member of a background group touches the terminal, the kernel stops them all.
SEC("lsm/task_setpgid")
int BPF_PROG(task_setpgid, struct task_struct* task, int number) {
  struct request request = {.op = CORDON_OP_STEER};
  if (!find_layers(&request)) return 0;
  __u64 group = find_pid(own_pid_level(), number);
  if (group && group == (__u64)BPF_CORE_READ(task, thread_pid)) return 0;
  aim_at_task(&request, first_task(group, PIDTYPE_PGID));
  request.detail = known_number(group);
  return enforce(&request, judge_group);
}

// CLONE_INTO_CGROUP opens no cgroup.procs.
SEC("lsm/task_alloc")
int BPF_PROG(task_alloc, struct task_struct* task, unsigned long flags) {
  struct request request = {.op = CORDON_OP_CGROUP};
  return flags & CLONE_INTO_CGROUP ? refuse(&request) : 0;
}

SEC("lsm/bpf")
int BPF_PROG(bpf_call, int command) {
  struct request request = {.op = CORDON_OP_BPF, .number = command};
  return refuse(&request);
}

// Sampling a whole CPU would read every process on it.
INLINE int sample(int type) {
  struct request request = {.op = CORDON_OP_PERF};
  return type == PERF_SECURITY_CPU ? refuse(&request) : 0;
}

SEC("lsm/perf_event_open")
int BPF_PROG(perf_event_open, int type) { return sample(type); }

SEC("lsm/perf_event_open")
int BPF_PROG(perf_event_open_attr, void* attributes, int type) { return sample(type); }
