// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which sandboxes cover a task or a socket, and what belongs to them.
#pragma once

#include "common.h"

GLOBAL int add_layer(struct request* request, __u32 slot, __u32 level) {
  if (!request) return 0;
  __u64 count = request->layer_count;
  // cordond nests no deeper, and a run whose layer is left out fails its probe.
  if (count >= CORDON_MAX_NESTING) return 0;
  request->slot[count] = slot;
  request->level[count] = level;
  request->layer_count = count + 1;
  return 0;
}

GLOBAL int add_layer_of(struct request* request, __u64 cgroup_id, __u32 level) {
  __u32* slot = bpf_map_lookup_elem(&slots, &cgroup_id);
  return slot ? add_layer(request, *slot, level) : 0;
}

// Level 0 is the root cgroup, which is never a sandbox.
GLOBAL int find_layers(struct request* request) {
  for (__u32 level = 1; level < CORDON_MAX_CGROUP_LEVELS; level++) {
    __u64 id = bpf_get_current_ancestor_cgroup_id((int)level);
    if (!id) break;
    add_layer_of(request, id, level);
  }
  return request && request->layer_count;
}

INLINE __u64 id_of(__u64 cgroup) { return FIELD(cgroup, cgroup, kn, id); }

INLINE __u64 ancestor_id(__u64 cgroup, __u32 level) {
  __u64 ancestor = 0;
  if (FIELD(cgroup, cgroup, level) < (int)level) return 0;
  bpf_probe_read_kernel(&ancestor, sizeof(ancestor),
                        (void*)(cgroup + OFFSET_OF(cgroup, ancestors) + level * sizeof(ancestor)));
  return id_of(ancestor);
}

GLOBAL int layer_contains(struct request* request, __u32 index, __u64 cgroup) {
  if (!request || index >= CORDON_MAX_NESTING) return false;
  struct cordon_layer* layer = layer_at(request, index);
  return layer && ancestor_id(cgroup, request->level[index]) == layer->cgroup;
}

INLINE __u64 task_cgroup(const void* task) { return (__u64)FIELD(task_struct, task, cgroups, dfl_cgrp); }
INLINE __u64 socket_cgroup(const void* sock) { return (__u64)FIELD(sock, sock, sk_cgrp_data.cgroup); }

// Terminals, mounts and IPC objects belong to one run; files belong to every run with the same owner tag.
enum lineage_kind { BY_OWNER, BY_RUN };

INLINE __u32 run_tag(const struct cordon_layer* layer) { return (__u32)layer->cgroup | 1U << 31; }

GLOBAL int write_lineage(struct request* request, struct cordon_lineage* lineage, __u32 kind) {
  if (!request || !lineage) return 0;
#pragma unroll
  for (__u32 index = 0; index < CORDON_MAX_NESTING; index++) {
    struct cordon_layer* layer = layer_at(request, index);
    if (index >= request->layer_count || !layer) break;
    lineage->tags[index] = kind == BY_RUN ? run_tag(layer) : layer->owner;
  }
  return 0;
}

GLOBAL int layer_made(struct request* request, __u32 index, struct cordon_lineage* lineage) {
  if (!request || !lineage) return false;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer) return false;
  for (__u32 tag = 0; tag < CORDON_MAX_NESTING; tag++) {
    if (lineage->tags[tag] == layer->owner || lineage->tags[tag] == run_tag(layer)) return true;
  }
  return false;
}
