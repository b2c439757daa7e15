// SPDX-License-Identifier: MIT OR GPL-2.0-only
// NFS, CIFS and Ceph pass O_TRUNC to their server before file_open is asked, if the file's name is not in the
// kernel's cache. So such an open waits in the last folder until the launcher has looked the name up. cordond
// attaches these hooks once it has seen one of those filesystems.
#pragma once

#include "files.bpf.h"
#include "last_name.h"
#include "open_flags.h"

MAP(lookups, BPF_MAP_TYPE_TASK_STORAGE, int, struct lookup, 0, BPF_F_NO_PREALLOC);

// Null in a look-up that a filesystem makes on the way.
INLINE struct nameidata* callers_lookup(void) {
  struct nameidata* kernels = bpf_get_current_task_btf()->nameidata;
  return kernels && !kernels->saved ? kernels : NULL;
}

INLINE struct lookup* own_lookup(void) {
  struct lookup* lookup =
      bpf_task_storage_get(&lookups, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (lookup) lookup->kernels = (__u64)FIELD(task_struct, bpf_get_current_task(), nameidata);
  return lookup;
}

SEC("lsm/inode_follow_link")
int BPF_PROG(truncation_link) {
  struct request request = {.op = CORDON_OP_WRITE};
  if (!callers_lookup() || !find_layers(&request) || !may_be_truncating()) return 0;
  struct lookup* lookup = own_lookup();
  if (!lookup) return -ENOMEM;
  enter_link(lookup);
  return 0;
}

INLINE bool truncates_unasked(unsigned long magic) {
  return magic == NFS_SUPER_MAGIC || magic == CIFS_SUPER_MAGIC || magic == SMB2_SUPER_MAGIC ||
         magic == CEPH_SUPER_MAGIC;
}

// The state of the request's name in a folder that has this one. 0 if there is none.
GLOBAL int step_into_folder(struct request* request, int folder) {
  if (!request || folder <= 0 || request->link.number) return 0;
  struct walk walk = {.table = request->table,
                      .state = folder,
                      .cursor = request->name,
                      .length = request->number,
                      .folds = request->case_pass != EXACT_PASS};
  if (request->case_pass == ONLY_PASS && magic_of(request->subject.address) != NFS_SUPER_MAGIC &&
      may_be_an_alias(&walk))
    return 0;
  step_by_name(&walk);
  return (int)walk.state;
}

// As if the file were there, and not the sandbox's own. Any secret is refused.
GLOBAL int judge_name(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  int located = locate(request, index, request->subject.address);
  struct cordon_state* state = state_at(request, step_into_folder(request, located));
  if (!state) return failure_of(located);
  if (state->access & CORDON_GUARDS_HARD_LINKS) request->detail = true;
  int verdict = may_change(index, state, &request->subject);
  if (verdict || !(state->access & CORDON_SECRET_CHANGE)) return verdict;
  return (int)verdict_of(CORDON_DENIED, state->secret_rule);
}

// An attachment has no launcher. It has no own files either, so the name says nearly all. What it lets
// through, file_open reports.
INLINE int judge_for_attachment(struct request* request, __u32 index) {
  struct cordon_layer* layer = layer_at(request, index);
  return layer && layer->audit ? CORDON_ALLOWED : judge_name(request, index);
}

// Gives an enum cordon_finding. The outermost sandbox's launcher is the only one that is not confined.
GLOBAL int await_lookup(struct request* request, __u32 kind) {
  // An answer lasts for half a minute at most.
  enum { LIFETIME_SHIFT = 35 };
  if (!request) return CORDON_WITHHELD;
  __u32 index = 0;
#pragma nounroll
  while (index < CORDON_MAX_LAYERS && !is_sandbox(request, index)) index++;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer) return CORDON_WITHHELD;
  __u64 folder = request->subject.address;
  // A symlink's number may soon be another's.
  __u64 link = request->link.number ? inode_of_last_link() : 0;
  struct cordon_suspect suspect = {
      .inode = FIELD(dentry, folder, d_inode, i_ino),
      .changed_ns = hash_bytes(link ? stir(link) + change_time(link) : 0, request->name, request->number),
      .size = request->link.number,
      .device = FIELD(dentry, folder, d_sb, s_dev),
      .generation = bpf_ktime_get_ns() >> LIFETIME_SHIFT,
      .tag = run_tag(layer),
      .is_secret_by_name = kind};
  return ask_launcher(request, index, &suspect, folder);
}

SEC("lsm/inode_permission")
int BPF_PROG(truncation_step, struct inode* inode, int mask) {
  struct nameidata* kernels = callers_lookup();
  if (!kernels || kernels->inode != inode || (mask & (MAY_EXEC | MAY_WRITE)) != MAY_EXEC) return 0;
  bool is_first =
      !kernels->depth && is_at_start((void*)FIELD(task_struct, bpf_get_current_task(), nameidata));
  bool is_remote = truncates_unasked(inode->i_sb->s_magic);
  if (!is_first && !is_remote) return 0;
  struct request request = {.op = CORDON_OP_WRITE,
                            .target = CORDON_TARGET_PATH,
                            .flags = WANTS_WRITE | BY_NAME,
                            .subject.mode = S_IFREG};
  if (!find_layers(&request) || !may_be_truncating()) return 0;
  struct lookup* lookup = own_lookup();
  if (!lookup) return -ENOMEM;
  if (is_first) lookup->is_in_last_link = lookup->resumes = 0;
  if (!is_remote || !find_last_name(lookup, &request) || !is_truncating(lookup->kernels)) return 0;
  request.subject.address = (__u64)FIELD(nameidata, lookup->kernels, path.dentry);
  if (request.number >= NAME_BYTES) return -ENAMETOOLONG;
  if (!request.sandboxes) return enforce(&request, judge_for_attachment);

  __u32 kind = CORDON_LOOK_UP;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && select_layer(&request, index); index++) {
    if (judge_each_case(&request, index, judge_name)) kind = CORDON_LOOK_UP_AND_KEEP;
  }
  // `detail` says that hard links matter, which only the file itself can show.
  if (kind == CORDON_LOOK_UP && !request.detail) return 0;
  int finding = await_lookup(&request, kind);
  if (finding == CORDON_CLEARED) return 0;
  if (finding == CORDON_ASKED && prepare_restart(true)) return -ERESTARTNOINTR;
  return enforce(&request, judge_unreadable);
}
