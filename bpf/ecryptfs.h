// SPDX-License-Identifier: MIT OR GPL-2.0-only
// eCryptfs repeats each operation on an encrypted file in another folder, as its caller and through the
// hooks. Only the first is judged, since rules name the decrypted files.
#pragma once

#include "common.h"

enum { FOR_ITS_CALLER, FOR_ECRYPTFS, FOR_THE_KERNEL };

// To read a file's size, eCryptfs also opens it where no path is being looked up. If that is refused, it has
// a kernel thread do it, so the refusal is no violation.
GLOBAL int purpose_of_open(__u64 file) {
  __u64 lookup = (__u64)FIELD(task_struct, bpf_get_current_task(), nameidata);
  unsigned long magic = FIELD(file, file, f_inode, i_sb, s_magic);
  if (magic == ECRYPTFS_SUPER_MAGIC || magic == MQUEUE_MAGIC) return FOR_ITS_CALLER;
  if (!lookup) return S_ISREG(FIELD(file, file, f_inode, i_mode)) ? FOR_THE_KERNEL : FOR_ITS_CALLER;
  bool is_inner = FIELD(nameidata, lookup, path.dentry, d_sb, s_magic) == ECRYPTFS_SUPER_MAGIC;
  return is_inner ? FOR_ECRYPTFS : FOR_ITS_CALLER;
}

struct lower_inode {
  __u64 address;
  __u64 number;
  __u64 generation;
};

// For a task, the encrypted file behind the one whose attributes it was last allowed to change.
MAP(lower_inodes, BPF_MAP_TYPE_TASK_STORAGE, int, struct lower_inode, 0, BPF_F_NO_PREALLOC);

GLOBAL int note_lower_inode(__u64 inode) {
  if (FIELD(inode, inode, i_sb, s_magic) != ECRYPTFS_SUPER_MAGIC) return 0;
  struct lower_inode* lower =
      bpf_task_storage_get(&lower_inodes, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!lower) return 0;
  // Its pointer follows the inode. The module's types may not be loaded yet.
  bpf_probe_read_kernel(&lower->address, sizeof(lower->address),
                        (void*)(inode + bpf_core_type_size(struct inode)));
  lower->number = FIELD(inode, lower->address, i_ino);
  lower->generation = FIELD(inode, lower->address, i_generation);
  return 0;
}

// True once for each note.
GLOBAL int is_noted_lower_inode(__u64 inode) {
  struct lower_inode* lower = bpf_task_storage_get(&lower_inodes, bpf_get_current_task_btf(), NULL, 0);
  if (!lower || !inode || lower->address != inode) return false;
  lower->address = 0;
  return lower->number == FIELD(inode, inode, i_ino) &&
         lower->generation == FIELD(inode, inode, i_generation);
}
