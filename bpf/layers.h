// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which layers cover a task or a socket, and what belongs to them.
#pragma once

#include "common.h"

// Gives the layer's `next`. Only sandboxes isolate, so the others are left out where they have no say.
GLOBAL int add_layer(struct request* request, __u32 slot, __u32 level) {
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &slot);
  if (!request || !layer) return 0;
  if (level && layer->level != level) layer->level = level;
  __u64 count = request->layer_count;
  bool has_say = layer->kind == CORDON_SANDBOX || layer->heard >> request->op & 1;
  // cordond stacks no more, and a run whose layer is left out fails its probe.
  if (has_say && count < CORDON_MAX_LAYERS) {
    request->slot[count] = slot;
    request->sandboxes |= (layer->kind == CORDON_SANDBOX) << count;
    request->layer_count = count + 1;
  }
  return (int)layer->next;
}

INLINE bool is_released(void) {
  __u32 key = 0;
  __u32* state = bpf_map_lookup_elem(&oversight, &key);
  return state && *state == CORDON_RELEASED;
}

GLOBAL int add_layer_of(struct request* request, __u64 cgroup_id, __u32 level) {
  __u32* found = bpf_map_lookup_elem(&slots, &cgroup_id);
  if (!found) return 0;
  __u32 slot = *found;
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &slot);
  // A hanger goes while its cgroup is in use, and its entry may be another's at once.
  if (!layer || layer->cgroup != cgroup_id) return 0;
  // A gateway is under its ward's guardrails.
  struct cordon_layer* holder = layer->ward ? layer_of(layer->ward) : layer;
  __u32 next = holder ? holder->next : 0;
  if (next && is_released()) next = 0;
  for (int count = 0; count < CORDON_MAX_GUARDRAILS && next; count++)
    next = add_layer(request, next - 1, level);
  return add_layer(request, slot, level);
}

INLINE struct cordon_presence* presence_counts(void) {
  __u32 key = 0;
  return bpf_map_lookup_elem(&presence, &key);
}

INLINE bool may_have_layer(const struct cordon_presence* known, __u64 cgroup_id) {
  return !known || known->counts[cgroup_id % CORDON_PRESENCE_SIZE];
}

// The request must have its `op`. Level 0 is the root cgroup, which has no layer.
GLOBAL int find_layers(struct request* request) {
  struct cordon_presence* known = presence_counts();
  for (__u32 level = 1; level < CORDON_MAX_CGROUP_LEVELS; level++) {
    __u64 id = bpf_get_current_ancestor_cgroup_id((int)level);
    if (!id) break;
    if (may_have_layer(known, id)) add_layer_of(request, id, level);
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

// Nothing is an attachment's own.
GLOBAL int layer_contains(struct request* request, __u32 index, __u64 cgroup) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  return layer && layer->kind != CORDON_ATTACHMENT && ancestor_id(cgroup, layer->level) == layer->cgroup;
}

// For a hook that only sandboxes concern, and that reports nothing.
INLINE bool find_sandboxes(struct request* request) {
  request->op = CORDON_OP_COUNT;
  return find_layers(request);
}

INLINE __u64 task_cgroup(const void* task) { return (__u64)FIELD(task_struct, task, cgroups, dfl_cgrp); }
INLINE __u64 socket_cgroup(const void* sock) { return (__u64)FIELD(sock, sock, sk_cgrp_data.cgroup); }

// Terminals, mounts and IPC objects belong to one run; files belong to every run with the same owner tag.
enum lineage_kind { BY_OWNER, BY_RUN };

INLINE __u32 run_tag(const struct cordon_layer* layer) { return (__u32)layer->cgroup | 1U << 31; }

// Gives the number of tags, of which there were `count`.
GLOBAL int add_tag(struct request* request, __u32 index, struct cordon_lineage* lineage, __u32 kind,
                   __u64 count) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !lineage || !layer || !is_sandbox(request, index) || count >= CORDON_MAX_NESTING)
    return (int)count;
  lineage->tags[count] = kind == BY_RUN ? run_tag(layer) : layer->owner;
  return (int)count + 1;
}

INLINE void write_lineage(struct request* request, struct cordon_lineage* lineage, __u32 kind) {
  __u32 count = 0;
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && index < request->layer_count; index++)
    count = add_tag(request, index, lineage, kind, count);
}

GLOBAL int layer_made(struct request* request, __u32 index, struct cordon_lineage* lineage) {
  if (!request || !lineage) return false;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer || layer->kind == CORDON_ATTACHMENT) return false;
  for (__u32 tag = 0; tag < CORDON_MAX_NESTING; tag++) {
    if (lineage->tags[tag] == layer->owner || lineage->tags[tag] == run_tag(layer)) return true;
  }
  return false;
}
