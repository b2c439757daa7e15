// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds tasks by number, and reads their credentials and user namespaces.
#pragma once

#include "layers.h"
#include "pids.h"

INLINE __u64 own_pid(void) {
  return (__u64)FIELD(task_struct, bpf_get_current_task(), group_leader, thread_pid);
}
INLINE __u32 own_pid_level(void) { return FIELD(pid, own_pid(), level); }

// The pid with this number in the caller's namespace of that level, or 0. 6.1 has no helper for it.
GLOBAL __u64 find_pid(__u32 level, __u32 number) {
  enum { TAG_MASK = 3, NODE_TAG = 2, SLOTS = 64, MAX_HEIGHT = 4 };
  __u64 entry = (__u64)FIELD(upid, upid_at(own_pid(), level), ns, idr.idr_rt.xa_head);
  for (int height = 0; height < MAX_HEIGHT && (entry & TAG_MASK) == NODE_TAG; height++) {
    __u64 node = entry - NODE_TAG;
    __u64 slot = (number >> FIELD(xa_node, node, shift)) % SLOTS;
    bpf_probe_read_kernel(&entry, sizeof(entry),
                          (void*)(node + OFFSET_OF(xa_node, slots) + slot * sizeof(entry)));
  }
  return number && number_at(entry, level) == number ? entry : 0;
}

// The task with this pid, or the newest member of this process group. 0 if there is none.
INLINE __u64 first_task(__u64 pid, enum pid_type type) {
  __u64 link = 0;
  bpf_probe_read_kernel(&link, sizeof(link), (void*)(pid + OFFSET_OF(pid, tasks) + type * sizeof(link)));
  return link ? link - OFFSET_OF(task_struct, pid_links) - type * bpf_core_type_size(struct hlist_node) : 0;
}

// For judge_membership. No task is a member of nothing.
INLINE void aim_at_task(struct request* request, __u64 task) {
  request->peer_cgroup = task_cgroup((void*)task);
  request->number = process_number(task);
}

INLINE bool holds_capability(__u64 credentials, __u32 capability) {
  // Two 32-bit words in 6.1, which a little-endian machine stores like this one.
  __u64 capabilities = 0;
  bpf_probe_read_kernel(&capabilities, sizeof(capabilities),
                        (void*)(credentials + OFFSET_OF(cred, cap_effective)));
  return capabilities >> (capability & 63) & 1;
}

// For a user namespace, a task that was seen in it or beneath. It is only a hint, checked at each use:
// no hook tells when a namespace is freed.
MAP(namespace_dwellers, BPF_MAP_TYPE_LRU_HASH, __u64, __u32, 1024, 0);

// The user namespace that is a child of the caller's, and is `inner` or lies above it. 0 if there is none.
GLOBAL __u64 child_namespace_around(__u64 inner) {
  __u64 own = (__u64)FIELD(task_struct, bpf_get_current_task(), cred, user_ns);
  for (int round = 0; round < MAX_NAMESPACE_DEPTH && inner && inner != own; round++) {
    __u64 parent = (__u64)FIELD(user_namespace, inner, parent);
    if (parent == own) return inner;
    inner = parent;
  }
  return 0;
}

INLINE __u64 child_namespace_of(__u64 task) {
  return child_namespace_around((__u64)FIELD(task_struct, task, real_cred, user_ns));
}

GLOBAL int remember_namespace_of(__u64 task) {
  __u64 child = child_namespace_of(task);
  __u32 number = number_at((__u64)FIELD(task_struct, task, thread_pid), 0);
  if (child) bpf_map_update_elem(&namespace_dwellers, &child, &number, BPF_ANY);
  return 0;
}
