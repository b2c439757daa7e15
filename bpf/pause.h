// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A hook cannot sleep until userspace answers, but it can have the system call start again.
#pragma once

#include "system_call.h"

enum { PAUSE_NS = 1000000, LONGEST_RETURN_NS = 2000000000, PAUSE_ROUNDS = 1 << 17, SIGNAL_TRIES = 64 };

// io_uring would hand the kernel's private error number to the program.
INLINE bool can_pause(void) {
  enum { IO_URING_ENTER = 426, X32_CALL = 1 << 30 };
  return !(bpf_get_current_task_btf()->flags & (PF_IO_WORKER | PF_EXITING | PF_SIGNALED)) &&
         (current_call() & ~X32_CALL) != IO_URING_ENTER;
}

static long has_passed(__u32 round, __u64* time) { return bpf_ktime_get_ns() > *time; }

// Whether the SIGCONT below would make a call fail with EINTR, if signals could.
GLOBAL int is_interrupted_by_continuing(void) {
  __u64 actions = (__u64)FIELD(task_struct, bpf_get_current_task(), sighand);
  return (__u64)FIELD(sighand_struct, actions, action[SIGCONT - 1].sa.sa_handler) > 1 &&
         !(FIELD(sighand_struct, actions, action[SIGCONT - 1].sa.sa_flags) & SA_RESTART);
}

struct restart {
  __u64 until_ns;
  __u64 call;
};

// By thread: the call that was last told to start again.
MAP(restarts, BPF_MAP_TYPE_LRU_HASH, __u64, struct restart, 1024, 0);

GLOBAL int note_restart(void) {
  __u64 thread = bpf_get_current_pid_tgid();
  struct restart restart = {bpf_ktime_get_ns() + LONGEST_RETURN_NS, current_call()};
  bpf_map_update_elem(&restarts, &thread, &restart, BPF_ANY);
  return 0;
}

// The kernel restarts a call only for a thread that is marked as having a signal. A stop that is cancelled at
// once leaves that mark and no other trace.
GLOBAL int mark_as_signalled(void) {
  // SIGCONT would cancel the user's Ctrl-Z too. A thread that is to stop has the mark already.
  __u64 task = bpf_get_current_task();
  if (FIELD(task_struct, task, jobctl) & JOBCTL_STOP_PENDING) return true;
  __u64 pending = FIELD(task_struct, task, signal, shared_pending.signal.sig[0]);
  if (bpf_send_signal_thread(SIGSTOP)) return false;
  if (pending >> (SIGSTOP - 1) & 1) return true;
    // Some kernels send a signal from an interrupt, and take no other until then.
#pragma nounroll
  for (int tries = 0; tries < SIGNAL_TRIES && bpf_send_signal_thread(SIGCONT); tries++) {
  }
  if (pending >> (SIGTSTP - 1) & 1) bpf_send_signal(SIGTSTP);
  return true;
}

// True if the hook should now return a restart code.
GLOBAL int prepare_restart(__u32 may_linger) {
  // A handler for SIGCONT runs in each round, so the rounds must not be too many.
  __u64 end = bpf_ktime_get_ns() + PAUSE_NS;
  if (may_linger) bpf_loop(PAUSE_ROUNDS, has_passed, &end, 0);
  note_restart();
  return mark_as_signalled();
}
