// SPDX-License-Identifier: MIT OR GPL-2.0-only
// On its way out, a call that is to start again may tell a 9p or CIFS server that it is done with a file.
// That clears the thread's mark, and the program would get the kernel's private error number. So the mark is
// made again.
#pragma once

#include "pause.h"

INLINE int mark_again(void) {
  __u64 thread = bpf_get_current_pid_tgid();
  struct restart* restart = bpf_map_lookup_elem(&restarts, &thread);
  if (restart && restart->call == current_call() && bpf_ktime_get_ns() < restart->until_ns)
    mark_as_signalled();
  return 0;
}

SEC("raw_tp/9p_client_res")
int BPF_PROG(on_demand_9p_client_res, void* client, __u8 message) {
  enum { CLUNK = 120 };
  return message == CLUNK ? mark_again() : 0;
}

SEC("raw_tp/smb3_close_done")
int BPF_PROG(on_demand_smb3_close_done) { return mark_again(); }
