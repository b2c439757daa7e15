// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Works out, while the kernel looks a path up for an open, whether it has come to the last folder, and which
// name it will look for there. No hook is given that name before a file server is.
#pragma once

#include "common.h"

struct lookup {
  __u64 kernels;  // its nameidata
  // The path's text gives way to that of a symlink at its end. Other symlinks interrupt it, at `resumes`.
  __u64 is_in_last_link;
  __u64 resumes;
};

struct text_scan {
  __u64 at;
  __u64 end;  // reading stops here, or at a NUL
  __u64 name;
  __u32 length;
  __u8 byte;
  __u8 has_more;
};

static long scan_byte(__u32 position, struct text_scan** context) {
  struct text_scan* scan = *context;
  if (scan->at == scan->end) return 1;
  bpf_probe_read_kernel(&scan->byte, sizeof(scan->byte), (void*)scan->at);
  if (!scan->byte) return 1;
  if (scan->byte != '/') {
    if (!scan->name) scan->name = scan->at;
    if (scan->at == scan->name + scan->length) {
      scan->length++;
    } else {
      scan->has_more = true;
    }
  }
  scan->at++;
  return 0;
}

GLOBAL int scan_text(struct text_scan* scan) {
  enum { LONGEST_LINK = 1 << 16 };
  if (!scan) return 0;
  struct text_scan* context = scan;
  bpf_loop(LONGEST_LINK, scan_byte, &context, 0);
  return 0;
}

INLINE __u64 after_last_name(__u64 kernels) {
  return (__u64)FIELD(nameidata, kernels, last.name) + FIELD(nameidata, kernels, last.len);
}

INLINE __u64 last_type_offset(void) {
  return bpf_core_field_exists(((struct nameidata___named_enum*)0)->last_type)
             ? OFFSET_OF(nameidata___named_enum, last_type)
             : OFFSET_OF(nameidata___plain_number, last_type);
}

// No name of the path's text, or of the last symlink's, has been read yet.
INLINE bool is_at_start(const void* kernels) {
  int type = LAST_NORM;
  bpf_probe_read_kernel(&type, sizeof(type), (const char*)kernels + last_type_offset());
  return type == LAST_ROOT;
}

INLINE __u64 last_link_of(__u64 kernels) { return (__u64)FIELD(nameidata, kernels, stack, link.dentry); }

INLINE __u64 inode_of_last_link(void) {
  return (__u64)FIELD(dentry, last_link_of((__u64)FIELD(task_struct, bpf_get_current_task(), nameidata)),
                      d_inode);
}

// What is left of the text. 0 at the start of a symlink's, if its filesystem keeps that out of sight.
GLOBAL __u64 rest_of_text(struct lookup* lookup) {
  if (!lookup) return 0;
  __u64 kernels = lookup->kernels;
  if (is_at_start((void*)kernels)) {
    if (lookup->is_in_last_link) return (__u64)FIELD(dentry, last_link_of(kernels), d_inode, i_link);
    return (__u64)FIELD(nameidata, kernels, name, name);
  }
  if (!lookup->resumes) return after_last_name(kernels);
  // The name before may have been the last of a symlink's text, which is gone.
  struct text_scan scan = {.at = lookup->resumes, .end = (__u64)FIELD(nameidata, kernels, last.name)};
  scan_text(&scan);
  return scan.at == scan.end && scan.byte ? after_last_name(kernels) : lookup->resumes;
}

// The lookup has counted the symlink in its depth. One that takes the place of the last has freed that one's
// text.
GLOBAL int enter_link(struct lookup* lookup) {
  if (!lookup) return 0;
  struct text_scan scan = {};
  if (FIELD(nameidata, lookup->kernels, depth) > lookup->is_in_last_link) {
    scan.at = lookup->resumes = rest_of_text(lookup);
    scan_text(&scan);
  }
  if (!scan.name) *lookup = (struct lookup){lookup->kernels, true, 0};
  return 0;
}

// If the next name is the last, leaves it in the request. Where that name cannot be read, it leaves the name
// of the symlink that holds it, and that link's inode number in `link`.
GLOBAL int find_last_name(struct lookup* lookup, struct request* request) {
  if (!lookup || !request || FIELD(nameidata, lookup->kernels, depth) != lookup->is_in_last_link)
    return false;
  struct text_scan scan = {.at = rest_of_text(lookup)};
  if (!scan.at) {
    __u64 link = last_link_of(lookup->kernels);
    request->name = (__u64)FIELD(dentry, link, d_name.name);
    request->number = FIELD(dentry, link, d_name.len);
    request->link.number = FIELD(dentry, link, d_inode, i_ino);
    return true;
  }
  scan_text(&scan);
  request->name = scan.name;
  request->number = scan.length;
  return scan.name && !scan.has_more;
}
