// SPDX-License-Identifier: MIT OR GPL-2.0-only
// NFS keeps a tree of names for each exported folder that was mounted, and none of them hangs from the
// filesystem's root. Paths there start with what was mounted, as in "server:/home/u".
#pragma once

#include "common.h"

// That text for the top of a tree, or 0.
INLINE __u64 nfs_source_of(__u64 top) {
  bool is_top =
      FIELD(dentry, top, d_sb, s_magic) == NFS_SUPER_MAGIC && (__u64)FIELD(dentry, top, d_parent) == top;
  return is_top ? (__u64)FIELD(dentry, top, d_fsdata) : 0;
}

// Newer kernels make the top of NFS's first tree its root.
INLINE bool is_plain_root(__u64 top) {
  __u64 superblock = (__u64)FIELD(dentry, top, d_sb);
  return top == (__u64)FIELD(super_block, superblock, s_root) &&
         FIELD(super_block, superblock, s_magic) != NFS_SUPER_MAGIC;
}
