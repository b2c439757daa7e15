// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The short way for a plainly allowed operation: the path's remembered state, or a few steps from that of a
// folder above it. It only ever allows. All else takes the full walk.
#pragma once

#include "path_cache.h"
#include "report.h"
#include "short_names.h"

enum { TRAIL_RUNGS = 5, DEEPEST_STAMPED = 48 };

// The end of a path, last name first. Each dentry is a rung, read while its d_seq had that sequence. Nothing
// steps to the top one, so it has no name here.
struct trail {
  __u64 stamp;  // of the first
  __u64 dentry[TRAIL_RUNGS];
  __u64 name[TRAIL_RUNGS - 1];
  __u32 sequence[TRAIL_RUNGS - 1];
  __u8 length[TRAIL_RUNGS - 1];
  __u16 count;
  __u16 mode;  // of the first, or 0 for a new name
};

// Of a path's access, which bits matter to an operation, and which of those must be set.
struct plain_access {
  __u32 mask;
  __u32 wanted;
};

#define PLAIN_READ \
  ((struct plain_access){CORDON_READ | CORDON_SECRET_READ | CORDON_RECORDS_READ, CORDON_READ})
#define PLAIN_STAT ((struct plain_access){CORDON_ABSENT | CORDON_PLACED, CORDON_PLACED})
#define PLAIN_RUN ((struct plain_access){CORDON_READ | CORDON_NO_EXEC, CORDON_READ})
#define PLAIN_CHANGE                                                                                 \
  ((struct plain_access){CORDON_WRITE | CORDON_PROTECTED | CORDON_GUARDS_LINK | CORDON_GUARDS_FILE | \
                             CORDON_SEALED | CORDON_ABOVE_SEALED | CORDON_RECORDS_READ |             \
                             CORDON_RECORDS_WRITE | CORDON_SECRET_CHANGE,                            \
                         CORDON_WRITE})

enum short_outcome { NOT_PLAIN, IS_PLAIN, PATH_UNKNOWN = -1 };

// A name that was read during a rename may be a mixture of two.
INLINE bool is_unchanged(__u64 address, __u32 sequence) {
  order_reads();
  return sequence % 2 == 0 && FIELD(dentry, address, d_seq.seqcount.sequence) == sequence;
}

// If a rung has changed since the stamp was taken, those above it get stamps that are not theirs. Whoever
// then finds an entry must step down by that rung, and so sees the change.
INLINE __u64 part_of_rung(const struct trail* trail, __u64 rung) {
  return stamp_part(stamp_seed, trail->dentry[rung], trail->sequence[rung]);
}

// Gives the first rung's access, or PATH_UNKNOWN.
GLOBAL int access_by_trail(struct request* request, __u64 index, struct trail* trail) {
  if (!request || !trail || index >= CORDON_MAX_LAYERS) return 0;
  __u32 slot = request->slot[index];
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &slot);
  struct cordon_layer* keeper = keeper_of_moves(layer);
  if (!layer || !keeper || CORDON_MOVES_OF(keeper->moves)) return 0;
  __u32 table = *(volatile __u32*)&layer->table;
  __u32* segment = segment_of(table);
  if (!segment) return 0;
  struct path_cache cache = cache_for(table_at(segment, table, 0), slot);

  __u64 stamp = trail->stamp;
  // A dentry without an inode may still have the entries of the last one at its address.
  __u32 state = trail->mode ? recall_path(cache, trail->dentry[0], stamp) : 0;
  __u64 rung = 0;
#pragma nounroll
  for (; !state; rung++) {
    barrier_var(rung);
    if (rung >= TRAIL_RUNGS) return 0;
    if (rung == TRAIL_RUNGS - 1 || rung + 1 >= trail->count) {
      request->top = (struct stamped_folder){trail->dentry[rung], stamp};
      return PATH_UNKNOWN;
    }
    stamp -= part_of_rung(trail, rung);
    state = recall_path(cache, trail->dentry[rung + 1], stamp);
  }
#pragma nounroll
  for (;;) {
    rung--;
    barrier_var(rung);
    if (rung >= TRAIL_RUNGS - 1) break;
    state = step_by_short_name((void*)segment, table, state, trail->name[rung], trail->length[rung]);
    if (!state || (rung && !is_unchanged(trail->dentry[rung], trail->sequence[rung]))) return 0;
    stamp += part_of_rung(trail, rung);
    // A file's entry serves only as a first rung, and whoever uses that one checks it afterwards.
    if (rung || S_ISREG(trail->mode)) remember_path(cache, trail->dentry[rung], stamp, state);
  }
  return (int)((struct cordon_state*)table_at(segment, table, state))->access;
}

INLINE int ask_layers(struct request* request, struct trail* trail, __u32 mask, __u32 wanted) {
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && index < request->layer_count; index++) {
    int access = access_by_trail(request, index, trail);
    if (access == PATH_UNKNOWN) return PATH_UNKNOWN;
    if ((access & mask) != wanted) return NOT_PLAIN;
  }
  return IS_PLAIN;
}

// Reads the name of the trail's top rung, and adds its folder, if a short step leads from that to it.
INLINE struct dentry* add_rung(struct trail* trail, int top, struct dentry* dentry) {
  trail->sequence[top] = sequence_of(dentry);
  order_reads();
  __u32 length = dentry->d_name.len;
  trail->length[top] = length;
  trail->name[top] = (__u64)dentry->d_name.name;
  struct dentry* folder = dentry->d_parent;
  struct inode* inode = folder->d_inode;
  if (folder == dentry || length > SHORT_NAME_BYTES || !exists(inode) ||
      inode->i_flags & (S_CASEFOLD | S_ENCRYPTED))
    return NULL;
  trail->dentry[top + 1] = address_of(folder);
  trail->count = top + 2;
  return folder;
}

// 0 for a path that is too deep.
INLINE __u64 stamp_whole_path(struct dentry* dentry) {
  __u64 seed = stamp_seed;
  __u64 stamp = 0;
#pragma nounroll
  for (int height = 0; height < DEEPEST_STAMPED; height++) {
    stamp += stamp_part(seed, address_of(dentry), sequence_of(dentry));
    order_reads();
    struct dentry* folder = dentry->d_parent;
    if (folder == dentry) return stamp;
    dentry = folder;
  }
  return 0;
}

// On these, a path changes only by a rename on this machine.
INLINE bool is_local(unsigned long magic) {
  return magic == EXT4_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC || magic == XFS_SUPER_MAGIC ||
         magic == F2FS_SUPER_MAGIC || magic == TMPFS_MAGIC || magic == SQUASHFS_MAGIC ||
         magic == OVERLAYFS_SUPER_MAGIC;
}

// Gives an enum short_outcome. With PATH_UNKNOWN, the request's `top` is the folder to learn.
APART int try_short_way(struct request* request, struct dentry* dentry, __u32 mode, __u32 mask,
                        __u32 wanted) {
  struct trail trail = {.dentry = {address_of(dentry)}, .mode = mode};
  struct dentry* folder = add_rung(&trail, 0, dentry);
  if (!folder || !(trail.stamp = stamp_whole_path(folder))) return NOT_PLAIN;
  trail.stamp += part_of_rung(&trail, 0);
  int outcome = ask_layers(request, &trail, mask, wanted);
  if (outcome == PATH_UNKNOWN) {
    if (!is_local(dentry->d_sb->s_magic)) return NOT_PLAIN;
#pragma unroll
    for (int top = 1; top < TRAIL_RUNGS - 1; top++) {
      if (!(folder = add_rung(&trail, top, folder))) break;
    }
    outcome = ask_layers(request, &trail, mask, wanted);
  }
  order_reads();
  __u32 sequence = *(volatile __u32*)&dentry->d_seq.seqcount.sequence;
  return sequence % 2 == 0 && sequence == trail.sequence[0] ? outcome : NOT_PLAIN;
}

GLOBAL int remember_top(struct request* request, __u64 index, __u32 state) {
  __u32* segment = request ? segment_of(request->table) : NULL;
  if (!request || !segment || index >= CORDON_MAX_LAYERS) return false;
  remember_path(cache_for(table_at(segment, request->table, 0), request->slot[index]), request->top.dentry,
                request->top.stamp, state);
  return true;
}

// If the folder is renamed meanwhile, its stamp is out of date. The entry then serves only calls that overlap
// the rename, for which either path is right.
GLOBAL int learn_top(struct request* request, __u32 index) {
  if (!request || !select_layer(request, index) ||
      root_state(request, index, (__u64)FIELD(dentry, request->top.dentry, d_sb)) / CASE_UNIT !=
          CORDON_CASE_KEPT)
    return false;
  int state = locate(request, index, request->top.dentry);
  return state > 0 && remember_top(request, index, state);
}

// Whether every layer allows it, whoever owns the file, with nothing to report. `mode` is 0 for a new name.
INLINE bool is_plainly_allowed(struct request* request, struct dentry* dentry, __u32 mode,
                               struct plain_access plain) {
  if (mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) return false;
  int outcome = try_short_way(request, dentry, mode, plain.mask, plain.wanted);
  // From here, since the walk needs all the other stack frames.
  bool has_learnt = outcome == PATH_UNKNOWN;
#pragma nounroll
  for (__u32 index = 0; has_learnt && index < CORDON_MAX_LAYERS && index < request->layer_count; index++)
    has_learnt = learn_top(request, index);
  if (has_learnt) outcome = try_short_way(request, dentry, mode, plain.mask, plain.wanted);
  request->destination = (struct object){};
  return outcome == IS_PLAIN;
}
