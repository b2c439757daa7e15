// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Whether the look-up that is under way belongs to an open with O_TRUNC. No hook is told so before its end.
#pragma once

#include "system_call.h"

INLINE bool truncates(__u32 flags) {
  return flags & O_TRUNC && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
}

INLINE bool is_io_worker(void) { return bpf_get_current_task_btf()->flags & PF_IO_WORKER; }

GLOBAL int may_be_truncating(void) {
  if (is_io_worker()) return true;
  return is_in_open_call() ? truncates(flags_of_open_call()) : may_be_in_other_open_call();
}

struct flag_search {
  __u64 at;
  __u64 is_found;
};

static long match_flags(__u32 position, struct flag_search** context) {
  enum { ACCESS_MODES = 0xf };
  struct flag_search* search = *context;
  __u64 candidate = search->at + position * sizeof(int);
  __u32 mode = FIELD(open_flags, candidate, acc_mode);
  if (mode > ACCESS_MODES || !(mode & MAY_WRITE) || !truncates(FIELD(open_flags, candidate, open_flag)))
    return 0;
  search->is_found = true;
  return 1;
}

GLOBAL int search_flags(struct flag_search* search, __u32 bytes) {
  if (!search) return true;
  struct flag_search* context = search;
  bpf_loop(bytes / sizeof(int), match_flags, &context, 0);
  return (int)search->is_found;
}

// For a call that may be. openat2 and io_uring have their flags in memory that the caller can change, but the
// kernel's copy is on the stack, a frame away from the look-up. What else looks like it is taken for it.
GLOBAL int is_truncating(__u64 kernels) {
  enum { NEARBY = 512 };
  if (!is_io_worker() && is_in_open_call()) return true;
  struct flag_search search = {.at = kernels + bpf_core_type_size(struct nameidata)};
  return search_flags(&search, NEARBY);
}
