// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks that keep a sandbox in its cgroup and away from other processes.
#pragma once

#include "network.bpf.h"

INLINE int touch(struct task_struct* task, enum cordon_op op, __u32 detail, __u8 flags) {
  struct request request = {.op = op, .detail = detail, .flags = flags};
  if (!find_layers(&request)) return 0;
  request.cgroup = task_cgroup(task);
  request.number = BPF_CORE_READ(task, tgid);
  return enforce(&request, judge_membership);
}

SEC("lsm/task_kill")
int BPF_PROG(task_kill, struct task_struct* task, void* info, int signal, const struct cred* sender) {
  // With a sender given, a driver is delivering for some other task.
  if (address_of(sender)) return 0;
  return touch(task, signal ? CORDON_OP_SIGNAL : CORDON_OP_INSPECT, signal, 0);
}

// Also guards /proc/PID/{environ,fd,root}, process_vm_readv and pidfd_getfd.
SEC("lsm/ptrace_access_check")
int BPF_PROG(ptrace_access_check, struct task_struct* task, unsigned int mode) {
  return touch(task, mode & PTRACE_MODE_ATTACH ? CORDON_OP_PTRACE : CORDON_OP_INSPECT, 0,
               mode & PTRACE_MODE_NOAUDIT ? SILENT : 0);
}

#define STEERING_HOOK(hook)                                        \
  SEC("lsm/" #hook) int BPF_PROG(hook, struct task_struct* task) { \
    return touch(task, CORDON_OP_STEER, 0, 0);                     \
  }

STEERING_HOOK(task_setrlimit)
STEERING_HOOK(task_setnice)
STEERING_HOOK(task_setioprio)
STEERING_HOOK(task_setscheduler)

// The caller's process id as it knows it.
INLINE int own_process_id(void) {
  __u64 pid = (__u64)FIELD(task_struct, bpf_get_current_task(), group_leader, thread_pid);
  __u64 number =
      pid + OFFSET_OF(pid, numbers) + (__u64)FIELD(pid, pid, level) * bpf_core_type_size(struct upid);
  return FIELD(upid, number, nr);
}

// SIGIO is sent from an interrupt, where the sender is unknown. So a process may name only itself as a
// descriptor's owner, and may not ask a terminal, which signals its whole foreground group.
SEC("lsm/file_fcntl")
int BPF_PROG(file_fcntl, struct file* file, unsigned int command, unsigned long argument) {
  bool names_another =
      command == F_SETOWN_EX || (command == F_SETOWN && (int)argument && (int)argument != own_process_id());
  bool asks_terminal = command == F_SETFL && argument & FASYNC && S_ISCHR(file->f_inode->i_mode);
  if (!names_another && !asks_terminal) return 0;
  struct request request = {.op = CORDON_OP_SIGNAL, .number = command == F_SETOWN ? argument : 0};
  return refuse(&request);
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
