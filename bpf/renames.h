// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Tells whether a rename may have changed a path while it was read. A stamp is taken before and compared
// afterwards, and an odd one is void. The cheap stamp changes with any rename on the machine. The other is of
// one path alone, so that renames elsewhere cannot keep a walk from ending.
#pragma once

#include "common.h"

const volatile __u64 rename_lock_address;  // cordond sets it before loading

#define OF_ONE_PATH (1ULL << 63)

// The compiler, or an arm64 processor, may otherwise read a name before or after the counters that are to
// enclose it.
INLINE void order_reads(void) {
  barrier();
#if defined(__TARGET_ARCH_arm64)
  __u32 word = 0;
  word = __sync_val_compare_and_swap(&word, 0, 0);
  barrier_var(word);
#endif
}

// Odd, as during a rename, if it cannot be read. A failed read gives zeros and a negative result.
INLINE __u32 rename_sequence(void) {
  __u32 sequence = 0;
  order_reads();
  __u64 result = bpf_probe_read_kernel(&sequence, sizeof(sequence), (void*)rename_lock_address);
  order_reads();
  return sequence | result >> 63;
}

struct stamping {
  __u64 dentry;
  __u64 stamp;
};

static long stamp_name(__u32 height, struct stamping** context) {
  struct stamping* stamping = *context;
  __u64 dentry = stamping->dentry;
  __u32 sequence = FIELD(dentry, dentry, d_seq.seqcount.sequence);
  order_reads();
  stamping->stamp = stir(stir(stamping->stamp + dentry) + sequence) << 1 | sequence % 2;
  stamping->dentry = (__u64)FIELD(dentry, dentry, d_parent);
  return stamping->dentry == dentry || sequence % 2;
}

GLOBAL int stamp_path(struct stamping* stamping) {
  if (!stamping) return 0;
  struct stamping* context = stamping;
  order_reads();
  bpf_loop(CORDON_MAX_PATH_DEPTH + 1, stamp_name, &context, 0);
  return 0;
}

GLOBAL __u64 stamp_of(__u64 dentry) {
  struct stamping stamping = {.dentry = dentry};
  stamp_path(&stamping);
  return stamping.stamp | OF_ONE_PATH;
}

static long has_no_rename(__u32 round, void* unused) {
  __u64 sequence = rename_sequence();
  barrier_var(sequence);
  return ~sequence & 1;
}

// If one of the path's names is being changed, it waits for that. Its processor may have been taken away.
GLOBAL __u64 settled_stamp_of(__u64 dentry) {
  enum { WAIT_ROUNDS = 1 << 15 };
  __u64 stamp = stamp_of(dentry);
  if (stamp % 2) bpf_loop(WAIT_ROUNDS, has_no_rename, NULL, 0);
  return stamp;
}

INLINE bool still_holds(__u64 stamp, __u64 dentry) {
  return stamp == (stamp & OF_ONE_PATH ? stamp_of(dentry) : rename_sequence());
}
