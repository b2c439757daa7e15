// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for what a sandbox may mount in namespaces of its own.
#pragma once

#include "report.h"

// An overlay or a FUSE server would change and show files with no hook to judge it.
SEC("lsm/sb_mount")
int BPF_PROG(sb_mount, const char* device, const struct path* path, const char* type, unsigned long flags) {
  if (flags & (MS_REMOUNT | MS_BIND | MS_MOVE | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)) return 0;
  char name[16] = {};
  long size = bpf_probe_read_kernel_str(name, sizeof(name), type);
  if (IS_NAMED(name, "tmpfs") || IS_NAMED(name, "proc") || IS_NAMED(name, "devpts") ||
      IS_NAMED(name, "mqueue")) {
    return 0;
  }
  struct request request = {.op = CORDON_OP_MOUNT, .target = CORDON_TARGET_NAME};
  request.subject.address = (__u64)type;
  request.number = size > 0 ? size - 1 : 0;
  return refuse(&request);
}

// Each mount of these types makes a new filesystem, so it holds nothing of the host's files.
SEC("lsm/sb_kern_mount")
int BPF_PROG(sb_kern_mount, struct super_block* superblock) {
  unsigned long magic = superblock->s_magic;
  if (magic != TMPFS_MAGIC && magic != PROC_SUPER_MAGIC && magic != DEVPTS_SUPER_MAGIC) return 0;
  struct request request = {.op = CORDON_OP_MOUNT};
  if (!find_layers(&request)) return 0;
  // All users share the map, so one sandbox must not fill it.
  struct cordon_layer* outermost = layer_at(&request, 0);
  if (!outermost || outermost->own_mounts >= CORDON_MAX_OWN_MOUNTS)
    return enforce(&request, judge_unsupported);
  struct cordon_filesystem filesystem = {.serial = bpf_get_prandom_u32(), .charged_slot = request.slot[0]};
  write_lineage(&request, &filesystem.mounter, BY_RUN);
  __u32 device = superblock->s_dev;
  if (!bpf_map_update_elem(&filesystems, &device, &filesystem, BPF_ANY)) {
    __sync_fetch_and_add(&outermost->own_mounts, 1);
  }
  return 0;
}

// Device numbers are reused.
SEC("lsm/sb_delete")
int BPF_PROG(sb_delete, struct super_block* superblock) {
  __u32 device = superblock->s_dev;
  struct cordon_filesystem* filesystem = bpf_map_lookup_elem(&filesystems, &device);
  if (!filesystem) return 0;
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &filesystem->charged_slot);
  if (layer && filesystem->mounter.tags[0] == run_tag(layer)) __sync_fetch_and_add(&layer->own_mounts, -1);
  bpf_map_delete_elem(&filesystems, &device);
  return 0;
}
