// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Remembers which files a sandbox created, and recognises the descriptors that it inherited.
#pragma once

#include "layers.h"

struct disk_inode {
  __u64 number;
  __u32 generation;
  __u32 volume;
};

// A creation that was allowed and has yet to happen.
struct promise {
  __u64 task;
  __u64 folder;
  __u32 name_hash;
  __u32 type;
};

// A mark lives with its inode in memory. Where an inode has a lasting identity, a copy outlives eviction.
MAP(inode_marks, BPF_MAP_TYPE_INODE_STORAGE, int, struct cordon_inode_mark, 0, BPF_F_NO_PREALLOC);
MAP(disk_marks, BPF_MAP_TYPE_LRU_HASH, struct disk_inode, struct cordon_lineage, 65536, 0);
MAP(promises, BPF_MAP_TYPE_LRU_HASH, __u64, struct promise, 4096, 0);

enum { BTRFS_SUBVOLUME_INODE = 256 };

struct subvolume_search {
  __u64 dentry;
  __u32 volume;
  __u32 found;
};

// Btrfs repeats inode numbers in each subvolume, so the subvolume's name and birth tell them apart.
static long find_subvolume(__u32 round, struct subvolume_search** context) {
  struct subvolume_search* search = *context;
  __u64 dentry = search->dentry;
  if (FIELD(dentry, dentry, d_inode, i_ino) != BTRFS_SUBVOLUME_INODE) {
    search->dentry = (__u64)FIELD(dentry, dentry, d_parent);
    return search->dentry == dentry;
  }
  __u32 name[8] = {};
  bpf_probe_read_kernel_str(name, sizeof(name), FIELD(dentry, dentry, d_name.name));
  __u32 hash = FIELD(dentry, dentry, d_inode, i_generation) + FIELD(dentry, dentry, d_parent, d_inode, i_ino);
  for (int word = 0; word < 8; word++) hash = (hash ^ hash >> 15 ^ name[word]) * 0x9e3779b1;
  search->volume ^= hash;
  search->found = true;
  return 1;
}

GLOBAL int add_subvolume(struct subvolume_search* search) {
  if (!search) return false;
  struct subvolume_search* context = search;
  bpf_loop(CORDON_MAX_PATH_DEPTH, find_subvolume, &context, 0);
  return (int)search->found;
}

// Only these filesystems promise a new generation for a reused inode number. The key comes with its number
// and generation.
GLOBAL int identify(struct disk_inode* key, __u64 dentry, __u64 magic, __u32 device) {
  if (!key) return false;
  // 9p passes on its server's generation, or 0. Uncached, it drops an inode right after each use.
  bool lasts = magic == EXT4_SUPER_MAGIC || magic == XFS_SUPER_MAGIC || magic == BTRFS_SUPER_MAGIC ||
               magic == F2FS_SUPER_MAGIC || (magic == V9FS_MAGIC && key->generation);
  if (!lasts) return false;
  struct cordon_filesystem* filesystem = bpf_map_lookup_elem(&filesystems, &device);
  if (!filesystem) return false;
  struct subvolume_search search = {.dentry = dentry, .volume = filesystem->serial};
  if (magic == BTRFS_SUPER_MAGIC && !add_subvolume(&search)) return false;
  key->volume = search.volume;
  return true;
}

GLOBAL int made_earlier(struct request* request, __u32 index, __u64 dentry) {
  __u64 inode = (__u64)FIELD(dentry, dentry, d_inode);
  __u64 superblock = (__u64)FIELD(inode, inode, i_sb);
  struct disk_inode key = {FIELD(inode, inode, i_ino), FIELD(inode, inode, i_generation), 0};
  if (!identify(&key, dentry, FIELD(super_block, superblock, s_magic), FIELD(super_block, superblock, s_dev)))
    return false;
  return layer_made(request, index, bpf_map_lookup_elem(&disk_marks, &key));
}

// Completes what describe() found in memory. It costs look-ups, so it is asked only where ownership decides.
INLINE void recall_ownership(struct request* request, __u32 index, struct object* object) {
  if (made_earlier(request, index, object->address)) object->own |= 1 << index;
  if (made_earlier(request, index, (__u64)FIELD(dentry, object->address, d_parent))) {
    object->folder_own |= 1 << index;
  }
}

INLINE bool is_own(const struct object* object, __u32 index) { return object->own >> index & 1; }
INLINE bool is_in_own_folder(const struct object* object, __u32 index) {
  return object->folder_own >> index & 1;
}

APART void mark_created(struct request* request, struct dentry* dentry, struct inode* inode,
                        enum lineage_kind kind) {
  struct cordon_inode_mark* mark =
      bpf_inode_storage_get(&inode_marks, inode, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!mark) return;
  write_lineage(request, &mark->creator, kind);
  struct disk_inode key = {inode->i_ino, inode->i_generation, 0};
  if (identify(&key, address_of(dentry), inode->i_sb->s_magic, inode->i_sb->s_dev)) {
    bpf_map_update_elem(&disk_marks, &key, &mark->creator, BPF_ANY);
  }
}

// Whatever a program outside writes into a file, or links it to, is not the sandbox's.
APART void disown(struct dentry* dentry, struct inode* inode) {
  if (!inode || !S_ISREG(inode->i_mode)) return;
  struct cordon_inode_mark* mark = bpf_inode_storage_get(&inode_marks, inode, NULL, 0);
  if (mark) mark->creator = (struct cordon_lineage){};
  struct disk_inode key = {inode->i_ino, inode->i_generation, 0};
  if (identify(&key, address_of(dentry), inode->i_sb->s_magic, inode->i_sb->s_dev))
    bpf_map_delete_elem(&disk_marks, &key);
}

APART bool is_some_sandboxes(struct dentry* dentry, struct inode* inode) {
  if (!exists(inode)) return false;
  struct cordon_inode_mark* mark = bpf_inode_storage_get(&inode_marks, inode, NULL, 0);
  if (mark && mark->creator.tags[0]) return true;
  struct disk_inode key = {inode->i_ino, inode->i_generation, 0};
  return identify(&key, address_of(dentry), inode->i_sb->s_magic, inode->i_sb->s_dev) &&
         bpf_map_lookup_elem(&disk_marks, &key);
}

// A name that was removed still leads to the file, through a descriptor.
INLINE bool has_other_names(struct dentry* dentry, struct inode* inode) {
  return S_ISREG(inode->i_mode) && inode->i_nlink + !dentry->d_hash.pprev > 1;
}

// Gives the hook's result back.
INLINE int adopt_if_allowed(int result, struct request* request, struct dentry* dentry, struct inode* inode) {
  if (!result && inode && (request->flags & (ADOPTS | OBJECTED)) == ADOPTS && !has_other_names(dentry, inode))
    mark_created(request, dentry, inode, BY_OWNER);
  return result;
}

struct token_search {
  __u32 token[2];
  __u32 table;
  __u32 access;
};

static long match_token(__u32 position, struct token_search** context) {
  struct token_search* search = *context;
  __u32* segment = segment_of(search->table);
  if (!segment) return 1;
  struct cordon_table* header = table_at(segment, search->table, 0);
  if (position >= header->inherited.count) return 1;
  struct cordon_inherited* entry =
      table_at(segment, search->table, header->inherited.offset + position * WORDS(cordon_inherited));
  if (entry->token[0] == search->token[0] && entry->token[1] == search->token[1]) {
    search->access |= entry->access;
  }
  return 0;
}

GLOBAL int inherited_access(struct token_search* search) {
  if (!search) return 0;
  struct token_search* context = search;
  bpf_loop(256, match_token, &context, 0);
  return (int)search->access;
}

GLOBAL int read_mark(struct request* request, __u32 index, struct cordon_inode_mark* mark,
                     struct object* object) {
  if (!request || !mark || !object || index >= request->layer_count) return false;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer) return false;
  if (layer_made(request, index, &mark->creator)) object->own |= 1 << index;
  if (!mark->token[0] && !mark->token[1]) return true;
  struct token_search search = {.token = {mark->token[0], mark->token[1]}, .table = layer->table};
  int access = inherited_access(&search);
  if (access & CORDON_READ) object->inherited_read |= 1 << index;
  if (access & CORDON_WRITE) object->inherited_write |= 1 << index;
  return true;
}

GLOBAL int read_marks(struct request* request, struct cordon_inode_mark* mark, struct object* object) {
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && read_mark(request, index, mark, object); index++) {
  }
  return 0;
}

// Newer verifiers distrust whatever is reached through f_path, so a file's inode must come from f_inode.
INLINE void describe_inode(struct request* request, struct object* object, struct dentry* dentry,
                           struct inode* inode) {
  object->address = (__u64)dentry;
  if (!exists(inode)) return;
  object->mode = inode->i_mode;
  struct cordon_inode_mark* mark = bpf_inode_storage_get(&inode_marks, inode, NULL, 0);
  if (mark) read_marks(request, mark, object);
}

INLINE void describe(struct request* request, struct object* object, struct dentry* dentry) {
  describe_inode(request, object, dentry, dentry->d_inode);
}

INLINE void describe_file(struct request* request, struct file* file) {
  describe_inode(request, &request->subject, file->f_path.dentry, file->f_inode);
}

// For a name that is about to be created or replaced.
INLINE void describe_with_folder(struct request* request, struct object* object, struct dentry* dentry) {
  describe(request, object, dentry->d_parent);
  __u16 folder_own = object->own;
  *object = (struct object){.folder_own = folder_own};
  describe(request, object, dentry);
}

// 6.1 has no hook after a creation. So the hook before it leaves a promise, and d_instantiate keeps it.
APART void promise_creation(struct dentry* dentry, __u32 type) {
  __u64 key = (__u64)dentry;
  struct promise promise = {.task = bpf_get_current_pid_tgid(),
                            .folder = (__u64)BPF_CORE_READ(dentry, d_parent),
                            .name_hash = BPF_CORE_READ(dentry, d_name.hash),
                            .type = type};
  bpf_map_update_elem(&promises, &key, &promise, BPF_ANY);
}

INLINE void forget_promise(struct dentry* dentry) {
  __u64 key = (__u64)dentry;
  bpf_map_delete_elem(&promises, &key);
}

// A file server that is asked to create a file may answer with one that was there.
INLINE bool could_be_new(struct inode* inode) { return !inode->i_size; }

INLINE bool keeps_promise(struct dentry* dentry, struct inode* inode) {
  __u64 key = (__u64)dentry;
  struct promise* promise = bpf_map_lookup_elem(&promises, &key);
  if (!promise) return false;
  // open(O_CREAT) asks before it looks the name up, and a look-up instantiates a dentry not yet hashed.
  bool kept = promise->task == bpf_get_current_pid_tgid() && promise->type == (inode->i_mode & S_IFMT) &&
              promise->folder == (__u64)BPF_CORE_READ(dentry, d_parent) &&
              promise->name_hash == BPF_CORE_READ(dentry, d_name.hash) &&
              (promise->type != S_IFREG || (BPF_CORE_READ(dentry, d_hash.pprev) && could_be_new(inode)));
  forget_promise(dentry);
  return kept;
}
