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
