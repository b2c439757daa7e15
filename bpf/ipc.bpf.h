// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for System V IPC: a sandbox may use only the objects that it made.
#pragma once

#include "report.h"

// Keyed by the object's address. A lost entry refuses.
MAP(ipc_marks, BPF_MAP_TYPE_LRU_HASH, __u64, struct cordon_lineage, 8192, 0);

INLINE int note_creator(struct kern_ipc_perm* object) {
  struct request request = {};
  struct cordon_lineage creator = {};
  __u64 key = (__u64)object;
  if (find_sandboxes(&request)) {
    write_lineage(&request, &creator, BY_RUN);
    bpf_map_update_elem(&ipc_marks, &key, &creator, BPF_ANY);
  } else {
    // The address may be one that a sandbox's object had.
    bpf_map_delete_elem(&ipc_marks, &key);
  }
  return 0;
}

GLOBAL int judge_ipc(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  __u64 key = request->subject.address;
  return layer_made(request, index, bpf_map_lookup_elem(&ipc_marks, &key)) ? CORDON_ALLOWED : CORDON_OUTSIDE;
}

INLINE int use_object(struct kern_ipc_perm* object) {
  struct request request = {.op = CORDON_OP_IPC, .subject.address = address_of(object)};
  // IPC_INFO asks about no object.
  if (!find_layers(&request) || !request.subject.address) return 0;
  request.number = BPF_CORE_READ(object, id);
  return enforce(&request, judge_ipc);
}

#define IPC_HOOK(hook, handler) \
  SEC("lsm/" #hook) int BPF_PROG(hook, struct kern_ipc_perm* object) { return handler(object); }

IPC_HOOK(shm_alloc_security, note_creator)
IPC_HOOK(sem_alloc_security, note_creator)
IPC_HOOK(msg_queue_alloc_security, note_creator)
IPC_HOOK(ipc_permission, use_object)
// Removal and changes of owner skip ipc_permission.
IPC_HOOK(shm_shmctl, use_object)
IPC_HOOK(sem_semctl, use_object)
IPC_HOOK(msg_queue_msgctl, use_object)
