// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Remembers the states of paths. An entry is for one dentry, one table, and one stamp of the dentry's path.
//
// The kernel raises a dentry's d_seq whenever its name or parent changes. A stamp is a sum over the dentry
// and all above it, so it changes with a rename of any of them, and with no other. A dentry keeps those above
// it in memory, and its entries go when its address is used again, so no d_seq can start afresh under an
// entry.
#pragma once

#include "common.h"

// cordond sets it before loading. It is random, so that nobody can choose two paths with one stamp.
const volatile __u64 stamp_seed;

enum {
  PATH_BUCKET_BITS = 12,
  PATH_WAYS = 8,
  // An entry lasts a minute at most, so that no d_seq can come round again.
  PATH_LIFETIME_SHIFT = 12,
};

// It needs no lock: a torn entry fails its checksum.
struct known_path {
  __u64 state;
  __u64 checksum;
};

struct path_bucket {
  struct known_path ways[PATH_WAYS];
};

MAP(folders, BPF_MAP_TYPE_ARRAY, __u32, struct path_bucket, 1 << PATH_BUCKET_BITS, 0);

INLINE struct path_bucket* bucket_of(__u64 dentry) {
  __u32 key = stir(dentry) >> (64 - PATH_BUCKET_BITS);
  return bpf_map_lookup_elem(&folders, &key);
}

INLINE void forget_path(struct dentry* dentry) {
  struct path_bucket* bucket = bucket_of(address_of(dentry));
  if (bucket) __builtin_memset(bucket, 0, sizeof(*bucket));
}

INLINE __u32 sequence_of(struct dentry* dentry) { return dentry->d_seq.seqcount.sequence; }

// One dentry's part of a stamp.
INLINE __u64 stamp_part(__u64 seed, __u64 dentry, __u64 sequence) {
  return stir((dentry ^ seed) * STIRRING + sequence);
}

// A layer's share of the cache.
struct path_cache {
  __u64 salt;  // of its table and the time; nothing in a sandbox knows a table's serial
  __u64 way;
};

INLINE struct path_cache cache_for(const struct cordon_table* table, __u32 slot) {
  __u64 serial = (__u64)table->serial[0] << 32 | table->serial[1];
  return (struct path_cache){serial + (bpf_jiffies64() >> PATH_LIFETIME_SHIFT), slot % PATH_WAYS};
}

// The stamp and the salt are random already. The dentry counts by itself, since a rename that overlaps the
// reading of a path can pair one folder with the stamp of another.
INLINE __u64 checksum_of(struct path_cache cache, __u64 dentry, __u64 stamp, __u64 state) {
  return stamp + cache.salt + dentry + (state << 32);
}

// 0 if it is not known.
INLINE __u32 recall_path(struct path_cache cache, __u64 dentry, __u64 stamp) {
  struct path_bucket* bucket = bucket_of(dentry);
  if (!bucket) return 0;
  volatile struct known_path* entry = &bucket->ways[cache.way % PATH_WAYS];
  __u64 state = entry->state;
  return entry->checksum == checksum_of(cache, dentry, stamp, state) ? state : 0;
}

INLINE void remember_path(struct path_cache cache, __u64 dentry, __u64 stamp, __u32 state) {
  struct path_bucket* bucket = bucket_of(dentry);
  if (bucket)
    bucket->ways[cache.way % PATH_WAYS] =
        (struct known_path){state, checksum_of(cache, dentry, stamp, state)};
}
