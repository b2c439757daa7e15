// SPDX-License-Identifier: MIT OR GPL-2.0-only
// A protected file can be replaced with a copy that the launcher has vetted. Until the copy is in its place,
// no sandbox may change or move it.
#pragma once

#include "layers.h"
#include "pids.h"

MAP(vetted_copies, BPF_MAP_TYPE_INODE_STORAGE, int, struct cordon_vetted, 0, BPF_F_NO_PREALLOC);
// Random, so that nobody can choose two names with one hash.
MAP(hash_seed, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);

struct hashing {
  __u64 hash;
  __u64 bytes;
};

static long hash_byte(__u32 position, struct hashing** context) {
  struct hashing* hashing = *context;
  __u8 byte = 0;
  bpf_probe_read_kernel(&byte, sizeof(byte), (void*)(hashing->bytes + position));
  hashing->hash = stir(hashing->hash + byte);
  return 0;
}

GLOBAL int hash_all(struct hashing* hashing, __u32 length) {
  if (!hashing) return 0;
  struct hashing* context = hashing;
  bpf_loop(length, hash_byte, &context, 0);
  return 0;
}

INLINE __u64 hash_bytes(__u64 start, __u64 bytes, __u32 length) {
  __u32 key = 0;
  __u64* seed = bpf_map_lookup_elem(&hash_seed, &key);
  struct hashing hashing = {stir(start ^ (seed ? *seed : 0)), bytes};
  hash_all(&hashing, length);
  return hashing.hash;
}

// Stands for a name in a folder, whether or not a file has it.
GLOBAL __u64 place_of(__u64 dentry) {
  __u64 folder = stir(FIELD(dentry, dentry, d_parent, d_inode, i_ino)) + FIELD(dentry, dentry, d_sb, s_dev);
  return hash_bytes(folder, (__u64)FIELD(dentry, dentry, d_name.name), FIELD(dentry, dentry, d_name.len));
}

// Null unless this is a vetted copy that is not in its place yet, and the caller is not its maker.
INLINE struct cordon_vetted* pending_copy(struct dentry* dentry, struct inode* inode) {
  struct cordon_vetted* copy = bpf_inode_storage_get(&vetted_copies, inode, NULL, 0);
  if (!copy || copy->maker == process_number(bpf_get_current_task())) return NULL;
  return place_of(address_of(dentry)) != copy->place ? copy : NULL;
}

// For a rename or a link of a pending copy: false unless it is the one rename that installs it.
GLOBAL int note_installation(struct request* request, struct cordon_vetted* copy) {
  if (!request || !copy || request->op != CORDON_OP_RENAME || request->flags & EXCHANGES ||
      place_of(request->destination.address) != copy->place)
    return false;
  request->flags |= INSTALLS_COPY;
  request->approver = copy->approver;
  return true;
}

// Gives an enum cordon_change. An approval holds for its sandbox and for those within it.
GLOBAL int vetting_of(struct request* request, __u32 index, __u32 verdict) {
  if (!request || request->op != CORDON_OP_RENAME || request->flags & EXCHANGES ||
      !S_ISREG(request->subject.mode) || !(verdict & CORDON_BLAMES_DESTINATION) ||
      (verdict & CORDON_REASON_MASK) != CORDON_PROTECTED_NAME)
    return CORDON_CHANGE_NONE;
  if (request->flags & INSTALLS_COPY) {
    struct cordon_layer* layer = layer_at(request, index);
    struct cordon_layer* approver = layer_of(request->approver);
    __u64 cgroup = task_cgroup((void*)bpf_get_current_task());
    bool is_approved = layer && approver && approver->level <= layer->level &&
                       ancestor_id(cgroup, approver->level) == approver->cgroup;
    return is_approved ? CORDON_CHANGE_APPROVED : CORDON_CHANGE_COPIED;
  }
  char name[sizeof("config") + 1] = {};
  bpf_probe_read_kernel_str(name, sizeof(name), FIELD(dentry, request->destination.address, d_name.name));
  return IS_NAMED(name, "config") ? CORDON_CHANGE_UNVETTED : CORDON_CHANGE_NONE;
}
