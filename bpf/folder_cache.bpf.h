// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The short way for a plainly allowed operation: its folder's remembered state, and one step by its name.
// It only ever allows. All else takes the full walk.
#pragma once

#include "report.h"
#include "walk.h"

enum {
  FOLDER_BUCKET_BITS = 12,
  FOLDER_WAYS = 8,
  SHORT_NAME_BYTES = 48,
  // An entry lasts a minute at most, so that rename_lock's sequence cannot come round again.
  FOLDER_LIFETIME_SHIFT = 12,
};

// It needs no lock: a torn entry fails its seal.
struct known_folder {
  __u64 value;  // rename_lock's sequence << 32 | the folder's state
  __u64 seal;
};

struct folder_bucket {
  struct known_folder ways[FOLDER_WAYS];
};

MAP(folders, BPF_MAP_TYPE_ARRAY, __u32, struct folder_bucket, 1 << FOLDER_BUCKET_BITS, 0);

// A step that loses nothing, so two values that differ still differ after it.
INLINE __u64 stir(__u64 value) {
  value *= 0x9e3779b97f4a7c15ULL;
  return value ^ value >> 32;
}

INLINE struct folder_bucket* bucket_of(__u64 inode) {
  __u32 key = stir(inode) >> (64 - FOLDER_BUCKET_BITS);
  return bpf_map_lookup_elem(&folders, &key);
}

// Ties an entry to its folder, its table and its time. Nothing in a sandbox knows the table's serial.
INLINE __u64 seal_of(const struct glance* glance, const struct cordon_table* table, __u64 value) {
  __u64 seal = stir(((__u64)table->serial[0] << 32 | table->serial[1]) ^ glance->folder_inode);
  return stir(stir(seal + glance->folder) + value) + (bpf_jiffies64() >> FOLDER_LIFETIME_SHIFT);
}

// Another folder may get this address.
SEC("lsm/inode_free_security")
int BPF_PROG(inode_free, struct inode* inode) {
  struct folder_bucket* bucket = S_ISDIR(inode->i_mode) ? bucket_of(address_of(inode)) : NULL;
  if (bucket) __builtin_memset(bucket, 0, sizeof(*bucket));
  return 0;
}

// On these, a folder's path changes only by a rename that rename_lock shows. A key renames encrypted ones.
GLOBAL int may_remember(struct request* request, __u32 index) {
  if (!request) return false;
  __u64 superblock = (__u64)FIELD(inode, request->glance.folder_inode, i_sb);
  unsigned long magic = FIELD(super_block, superblock, s_magic);
  bool is_local = magic == EXT4_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC || magic == XFS_SUPER_MAGIC ||
                  magic == F2FS_SUPER_MAGIC || magic == TMPFS_MAGIC || magic == SQUASHFS_MAGIC ||
                  magic == OVERLAYFS_SUPER_MAGIC;
  return is_local && !(FIELD(inode, request->glance.folder_inode, i_flags) & S_ENCRYPTED) &&
         root_state(request, index, superblock) / CASE_UNIT == CORDON_CASE_KEPT;
}

// Gives the folder's state, or 0. With a `state`, it stores that first.
GLOBAL int consult_folders(struct request* request, __u32 index, __u32 state) {
  if (!request || index >= CORDON_MAX_LAYERS) return 0;
  __u32* segment = segment_of(request->table);
  struct folder_bucket* bucket = bucket_of(request->glance.folder_inode);
  if (!segment || !bucket) return 0;
  struct known_folder* entry = &bucket->ways[request->slot[index] % FOLDER_WAYS];
  __u64 value = state ? (__u64)request->glance.sequence << 32 | state : *(volatile __u64*)&entry->value;
  __u64 seal = seal_of(&request->glance, table_at(segment, request->table, 0), value);
  if (state) *entry = (struct known_folder){value, seal};
  return value >> 32 == request->glance.sequence && entry->seal == seal ? (int)value : 0;
}

GLOBAL int folder_state(struct request* request, __u32 index) {
  if (!request) return 0;
  int state = consult_folders(request, index, 0);
  if (state || !may_remember(request, index)) return state;
  state = locate(request, index, request->glance.folder);
  if (state <= 0 || request->glance.sequence != rename_sequence()) return 0;
  return consult_folders(request, index, state);
}

// All ones if the cell holds this symbol, or else 0.
INLINE __u32 holds_symbol(__u32 cell, __u32 symbol) {
  __s32 below = (__s32)((cell ^ symbol) & CORDON_SYMBOL_MASK) - 1;
  barrier_var(below);
  return below >> 31;
}

// It has no branch, since the verifier would follow each for every byte, and loading would take twice as
// long.
INLINE __u32 next_node(__u32* segment, __u32 cells, __u32 node, __u32 symbol) {
  __u32 exact = *(__u32*)table_at(segment, cells, node + symbol);
  __u32 other = *(__u32*)table_at(segment, cells, node + CORDON_SYMBOL_OTHER);
  __u32 is_exact = holds_symbol(exact, symbol);
  barrier_var(is_exact);
  return ((exact & is_exact) | (other & holds_symbol(other, CORDON_SYMBOL_OTHER) & ~is_exact)) >>
         CORDON_SYMBOL_BITS;
}

// As step() does, for a name of exact case that fits on the stack. `cgroup` is the name's address.
GLOBAL int access_after_name(struct request* request, __u32 offset) {
  if (!request || !offset) return 0;
  __u8 name[SHORT_NAME_BYTES] = {};
  __u64 length = request->glance.name_length;
  barrier_var(length);
  __u32 table = request->table;
  __u32* segment = segment_of(table);
  if (!segment || length > SHORT_NAME_BYTES || bpf_probe_read_kernel(name, length, (void*)request->cgroup))
    return 0;
  __u32 cells = table + ((struct cordon_table*)table_at(segment, table, 0))->cells;
#pragma nounroll
  for (int round = 0; round < CORDON_MATCH_ROUNDS; round++) {
    struct cordon_state* state = table_at(segment, table, offset);
    __u32 node = state->matcher[0];
#pragma nounroll
    for (__u64 position = 0; position < SHORT_NAME_BYTES && position < length && node; position++) {
      node = next_node(segment, cells, node, CORDON_SYMBOL_BYTE + name[position]);
    }
    __u32 outcome = cell_value(segment, cells, node, CORDON_SYMBOL_END) >> CORDON_SYMBOL_BITS;
    if (outcome || !state->fallback) {
      offset = *(__u32*)table_at(segment, table, state->targets[0] + outcome);
      return offset ? (int)((struct cordon_state*)table_at(segment, table, offset))->access : 0;
    }
    offset = state->fallback;
  }
  return 0;
}

// Of a path's access, which bits matter to an operation, and which of those must be set.
struct plain_access {
  __u32 mask;
  __u32 wanted;
};

#define PLAIN_READ ((struct plain_access){CORDON_READ | CORDON_RECORDS_READ, CORDON_READ})
#define PLAIN_RUN ((struct plain_access){CORDON_READ | CORDON_NO_EXEC, CORDON_READ})
#define PLAIN_CHANGE                                                                                 \
  ((struct plain_access){CORDON_WRITE | CORDON_PROTECTED | CORDON_GUARDS_LINK | CORDON_GUARDS_FILE | \
                             CORDON_SEALED | CORDON_ABOVE_SEALED | CORDON_RECORDS_READ |             \
                             CORDON_RECORDS_WRITE,                                                   \
                         CORDON_WRITE})

// Whether every layer allows it, whoever owns the file, with nothing to report. `mode` is 0 for a new name.
INLINE bool is_plainly_allowed(struct request* request, struct dentry* dentry, __u32 mode,
                               struct plain_access plain) {
  if (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) return false;
  request->glance.sequence = rename_sequence();
  struct dentry* folder = dentry->d_parent;
  struct inode* folder_inode = folder->d_inode;
  request->glance.folder = (__u64)folder;
  request->glance.folder_inode = (__u64)folder_inode;
  request->glance.name_length = dentry->d_name.len;
  request->cgroup = (__u64)dentry->d_name.name;
  bool is_plain = request->glance.sequence % 2 == 0 && folder != dentry && folder_inode &&
                  !(folder_inode->i_flags & S_CASEFOLD);
#pragma nounroll
  for (__u32 index = 0; is_plain && index < CORDON_MAX_LAYERS && select_layer(request, index); index++)
    is_plain = (access_after_name(request, folder_state(request, index)) & plain.mask) == plain.wanted;
  is_plain = is_plain && request->glance.sequence == rename_sequence();
  request->destination = (struct object){};
  request->cgroup = 0;
  return is_plain;
}
