// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Runs a path within its filesystem through a layer's automaton.
#pragma once

#include "case_fold.h"
#include "moved_folders.h"
#include "nfs.h"
#include "renames.h"

enum {
  WINDOW = 8,
  CHUNK = 16,
  MAX_NAME = 4096,
  WALK_TRIES = 256,
  // Twice what the deepest path needs. Rename hooks run under a lock that other processes wait for.
  MAX_CLIMBS = CORDON_MAX_PATH_DEPTH * CORDON_MAX_PATH_DEPTH / WINDOW,
  CASE_UNIT = 1 << 29,
};

// Dentries link upwards and the automaton reads downwards. The stack is too small for a whole path, so each
// climb from the leaf keeps only the next WINDOW names.
struct walk {
  union {
    __u64 window[WINDOW];
    struct moved_search moved;
  };
  __u64 leaf;
  __u64 cursor;  // a dentry while climbing, a name while matching
  __u64 stamp;   // of the path, when this pass began
  __u32 table;
  __u32 state;  // 0 after any failure
  __u32 node;
  __u32 character;
  __u16 climbs;
  __u16 depth;
  __u16 length;
  __u8 chunk[CHUNK];
  __u8 folds;
  __u8 letter_case;
};

// 0 if it is another node's.
INLINE __u32 own_cell(__u32 cell, __u32 symbol) { return (cell & CORDON_SYMBOL_MASK) == symbol ? cell : 0; }

INLINE __u32 cell_value(__u32* segment, __u32 cells, __u32 node, __u32 symbol) {
  return own_cell(*(__u32*)table_at(segment, cells, node + symbol), symbol);
}

GLOBAL int feed_byte(struct walk* walk, __u32 byte) {
  if (!walk || !walk->node) return 0;
  __u32* segment = segment_of(walk->table);
  if (!segment) return 0;
  __u32 cells = walk->table + ((struct cordon_table*)table_at(segment, walk->table, 0))->cells;
  __u32 cell = cell_value(segment, cells, walk->node, CORDON_SYMBOL_BYTE + byte);
  if (!cell) cell = cell_value(segment, cells, walk->node, CORDON_SYMBOL_OTHER);
  walk->node = cell >> CORDON_SYMBOL_BITS;
  return 0;
}

GLOBAL int fold_character(__u32 character) { return (int)cordon_fold_character(character); }

static long match_byte(__u32 position, struct walk** context) {
  struct walk* walk = *context;
  if (position % CHUNK == 0) {
    // Reading past the name could touch an unmapped page.
    __u64 size = walk->length - position;
    barrier_var(size);
    if (size > CHUNK) size = CHUNK;
    if (bpf_probe_read_kernel(walk->chunk, size, (void*)(walk->cursor + position))) {
      walk->state = 0;
      return 1;
    }
  }
  __u32 byte = walk->chunk[position % CHUNK];
  if (!walk->folds) {
    feed_byte(walk, byte);
    return !walk->node;
  }
  walk->character = walk->character << 8 | byte;
  if (!cordon_character_is_whole(walk->character) && position + 1 < walk->length) return 0;
  __u32 folded = fold_character(walk->character);
  walk->character = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    if (folded >> shift) feed_byte(walk, folded >> shift & 0xff);
  }
  return !walk->node;
}

// Moves the walk on by the name at `cursor`.
INLINE void step(struct walk* walk) {
  struct walk* context = walk;
  for (int round = 0; round < CORDON_MATCH_ROUNDS && walk->state; round++) {
    __u32* segment = segment_of(walk->table);
    if (!segment || walk->length > MAX_NAME) break;
    struct cordon_state* state = table_at(segment, walk->table, walk->state);
    walk->node = walk->folds ? state->matcher[1] : state->matcher[0];
    walk->character = 0;
    if (walk->node) bpf_loop(walk->length, match_byte, &context, 0);
    if (!walk->state) return;

    __u32 cells = walk->table + ((struct cordon_table*)table_at(segment, walk->table, 0))->cells;
    __u32 outcome = cell_value(segment, cells, walk->node, CORDON_SYMBOL_END) >> CORDON_SYMBOL_BITS;
    if (outcome || !state->fallback) {
      __u32 targets = walk->folds ? state->targets[1] : state->targets[0];
      __u32 target = *(__u32*)table_at(segment, walk->table, targets + outcome);
      walk->state = target & ~CORDON_MATCH_AGAIN;
      if (!(target & CORDON_MATCH_AGAIN)) return;
    } else {
      walk->state = state->fallback;
    }
  }
  walk->state = 0;
}

GLOBAL int step_by_name(struct walk* walk) {
  if (walk) step(walk);
  return 0;
}

static long climb(__u32 height, struct walk** context) {
  struct walk* walk = *context;
  __u64 dentry = walk->cursor;
  __u64 parent = (__u64)FIELD(dentry, dentry, d_parent);
  walk->depth = height;
  if (parent == dentry || !parent) return 1;
  walk->window[height % WINDOW] = dentry;
  walk->cursor = parent;
  walk->depth = height + 1;
  return 0;
}

// Climbs at most `height` names from the leaf, and gives the number climbed.
GLOBAL int fill_window(struct walk* walk, __u32 height) {
  if (!walk) return 0;
  struct walk* context = walk;
  walk->cursor = walk->leaf;
  if (walk->climbs > MAX_CLIMBS) return 0;
  bpf_loop(height, climb, &context, 0);
  walk->climbs += walk->depth;
  return walk->depth;
}

INLINE void aim_at_name(struct walk* walk, __u64 dentry) {
  walk->folds =
      walk->letter_case != CORDON_CASE_KEPT || FIELD(dentry, dentry, d_parent, d_inode, i_flags) & S_CASEFOLD;
  walk->length = FIELD(dentry, dentry, d_name.len);
  walk->cursor = (__u64)FIELD(dentry, dentry, d_name.name);
}

// Filesystems from Windows also find a file by its short name, as in ENV~1, or with dots after its name.
GLOBAL int may_be_an_alias(struct walk* walk) {
  enum { SHORT_NAME = 12 };
  if (!walk) return true;
  __u8 last = 0;
  if (bpf_probe_read_kernel(&last, 1, (void*)(walk->cursor + walk->length - 1))) return true;
  if (last == '.' || last == ' ') return true;
  if (walk->length > SHORT_NAME) return false;
  __builtin_memset(walk->chunk, 0, sizeof(walk->chunk));
  if (bpf_probe_read_kernel_str(walk->chunk, sizeof(walk->chunk), (void*)walk->cursor) < 0) return true;
  for (int position = 0; position < SHORT_NAME; position++) {
    if (walk->chunk[position] == '~' && (__u8)(walk->chunk[position + 1] - '0') <= 9) return true;
  }
  return false;
}

static long descend(__u32 round, struct walk** context) {
  struct walk* walk = *context;
  __u32 depth = walk->depth;
  if (round && round % WINDOW == 0 && (__u32)fill_window(walk, depth) != depth) walk->state = 0;
  walk->depth = depth - 1;
  aim_at_name(walk, walk->window[(depth - 1) % WINDOW]);
  if (walk->letter_case == CORDON_CASE_IGNORED && may_be_an_alias(walk)) walk->state = 0;
  step_by_name(walk);
  return !walk->state;
}

// The source's name at `cursor` has `length` bytes so far.
static long read_source(__u32 position, struct walk** context) {
  struct walk* walk = *context;
  if (bpf_probe_read_kernel(walk->chunk, 1, (void*)(walk->cursor + walk->length))) walk->state = 0;
  bool is_last = !walk->chunk[0];
  if (!is_last && walk->chunk[0] != '/') {
    walk->length++;
    return !walk->state;
  }
  if (walk->length) step_by_name(walk);
  walk->cursor = is_last ? 0 : walk->cursor + walk->length + 1;
  walk->length = 0;
  return is_last || !walk->state;
}

// Leads from the filesystem's root to the top of the tree, which is at `cursor`.
INLINE void enter_tree(struct walk* walk, struct walk** context) {
  if (is_plain_root(walk->cursor)) return;
  walk->cursor = nfs_source_of(walk->cursor);
  if (!walk->cursor) walk->state = 0;
  walk->length = 0;
  walk->folds = walk->letter_case != CORDON_CASE_KEPT;
  bpf_loop(MAX_NAME, read_source, context, 0);
  if (walk->cursor) walk->state = 0;
}

// One pass from `start`. It counts only if no rename of the path overlapped it: the names could be a mixture.
GLOBAL int walk_once(struct walk* walk, __u32 start) {
  if (!walk || walk->stamp % 2) return false;
  struct walk* context = walk;
  walk->depth = fill_window(walk, CORDON_MAX_PATH_DEPTH);
  walk->state = start;
  enter_tree(walk, &context);
  if (walk->state) bpf_loop(walk->depth, descend, &context, 0);
  return true;
}

struct search {
  __u32 low;
  __u32 high;
  __u32 device;
  __u32 serial;
};

// One halving. Gives what root_state() does, and -1 to go on.
GLOBAL int narrow(struct search* search, __u32 table) {
  __u32* segment = segment_of(table);
  if (!search || !segment || search->low >= search->high) return 0;
  __u32 middle = (search->low + search->high) / 2;
  struct cordon_table* header = table_at(segment, table, 0);
  struct cordon_placement* placement =
      table_at(segment, table, header->filesystems.offset + middle * WORDS(cordon_placement));
  if (placement->device == search->device) {
    return placement->serial == search->serial ? (int)(placement->state + placement->letter_case * CASE_UNIT)
                                               : 0;
  }
  if (placement->device < search->device) {
    search->low = middle + 1;
  } else {
    search->high = middle;
  }
  return -1;
}

// The state of a filesystem's root, plus CASE_UNIT times its enum cordon_case. 0 if it cannot be placed.
GLOBAL int root_state(struct request* request, __u32 index, __u64 superblock) {
  if (!request) return 0;
  __u32* segment = segment_of(request->table);
  if (!segment) return 0;
  struct cordon_table* header = table_at(segment, request->table, 0);
  unsigned long magic = FIELD(super_block, superblock, s_magic);
  if (magic == MQUEUE_MAGIC)
    return (int)(is_sandbox(request, index) ? header->shared_state : header->private_state);

  struct search search = {.high = header->filesystems.count, .device = FIELD(super_block, superblock, s_dev)};
  struct cordon_filesystem* filesystem = bpf_map_lookup_elem(&filesystems, &search.device);
  if (filesystem) {
    if (layer_made(request, index, &filesystem->mounter)) {
      return (int)(magic == PROC_SUPER_MAGIC ? header->proc_state : header->private_state);
    }
    search.serial = magic == NFS_SUPER_MAGIC ? CORDON_NFS_SERIAL(filesystem->serial) : filesystem->serial;
    for (int round = 0; round < 16; round++) {
      int state = narrow(&search, request->table);
      if (state > 0) return state;
      if (!state) break;
    }
  }
  // Browsers and bubblewrap mount these in namespaces of their own, and they hold nothing of the host's.
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer || layer->kind != CORDON_ATTACHMENT) return 0;
  if (magic == PROC_SUPER_MAGIC) return (int)header->proc_state;
  bool is_fresh = magic == TMPFS_MAGIC || magic == DEVPTS_SUPER_MAGIC;
  return is_fresh && FIELD(super_block, superblock, s_user_ns, level) > 0 ? (int)header->private_state : 0;
}

// Pipes, memfds and namespaces have no path; only a descriptor leads to them.
INLINE bool has_no_path(__u64 dentry) {
  return FIELD(dentry, dentry, d_sb, s_flags) & (SB_KERNMOUNT | SB_NOUSER) &&
         (__u64)FIELD(dentry, dentry, d_parent) == dentry;
}

// The state of the path at `dentry`, or the reason why there is none, negated.
GLOBAL int locate(struct request* request, __u32 index, __u64 dentry) {
  if (!request) return -CORDON_UNDECIDED;
  __u32 start = root_state(request, index, (__u64)FIELD(dentry, dentry, d_sb));
  if (!start) return -CORDON_UNPLACED;
  struct walk walk = {.table = request->table, .leaf = dentry, .letter_case = start / CASE_UNIT};
  if (walk.letter_case == CORDON_CASE_UNKNOWN && request->case_pass != FOLDED_PASS) {
    request->case_pass = EXACT_PASS;
    walk.letter_case = CORDON_CASE_KEPT;
  }
  walk.stamp = rename_sequence();
  for (int round = 0; round < WALK_TRIES; round++) {
    if (walk_once(&walk, start % CASE_UNIT)) {
      walk.moved.dentry = dentry;
      bool is_moved = walk.state && lies_in_moved_folder(request, index, &walk.moved);
      if (still_holds(walk.stamp, dentry)) {
        if (!walk.state) return -CORDON_UNDECIDED;
        return is_moved ? -CORDON_MOVED : (int)walk.state;
      }
      if (walk.climbs > MAX_CLIMBS) break;
    }
    walk.stamp = settled_stamp_of(dentry);
  }
  return -CORDON_UNDECIDED;
}

INLINE struct cordon_state* state_at(const struct request* request, int state) {
  __u32* segment = segment_of(request->table);
  return segment && state > 0 ? table_at(segment, request->table, state) : NULL;
}

INLINE int failure_of(int state) { return state < 0 ? -state : CORDON_UNDECIDED; }
