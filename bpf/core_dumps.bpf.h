// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Keeps a sandbox's core dumps from a program outside. One that goes to a file is judged as any other file.
#pragma once

#include "coverage.h"

const volatile __u64 core_pattern_address;  // cordond sets it before loading

// A dump starts by copying its process's credentials, and is given up if that fails. No limit would do: the
// kernel ignores RLIMIT_CORE for a pipe, but for a value of 1, which any process can lower.
SEC("lsm/cred_prepare")
int BPF_PROG(cred_prepare) {
  if ((bpf_get_current_task_btf()->flags & (PF_SIGNALED | PF_EXITING)) != PF_SIGNALED) return 0;
  struct request request = {};
  if (!find_sandboxes(&request)) return 0;
  char first = 0;
  bool is_known = !bpf_probe_read_kernel(&first, sizeof(first), (void*)core_pattern_address);
  return is_known && first != '|' && first != '@' ? 0 : -ENOMEM;
}
