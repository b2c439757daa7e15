// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Which layers cover a cgroup. Every hook on the machine asks, so the answer is remembered.
#pragma once

#include "pids.h"

INLINE __u64 task_cgroup(const void* task) { return (__u64)FIELD(task_struct, task, cgroups, dfl_cgrp); }
INLINE __u64 socket_cgroup(const void* sock) { return (__u64)FIELD(sock, sock, sk_cgrp_data.cgroup); }

INLINE __u64 id_of(__u64 cgroup) { return FIELD(cgroup, cgroup, kn, id); }

INLINE __u64 ancestor_id(__u64 cgroup, __u32 level) {
  __u64 ancestor = 0;
  if (FIELD(cgroup, cgroup, level) < (int)level) return 0;
  bpf_probe_read_kernel(&ancestor, sizeof(ancestor),
                        (void*)(cgroup + OFFSET_OF(cgroup, ancestors) + level * sizeof(ancestor)));
  return id_of(ancestor);
}

// A note holds this many slots. Its checksum's last byte has their number, and above that which are
// sandboxes.
enum { NOTED_SLOTS = 4, NOTE_COUNT_BITS = 4, NOTE_COUNT_MASK = 0xf, NOTE_BYTE = 0xff };

INLINE struct cordon_coverage* coverage_notes(void) {
  __u32 key = 0;
  return bpf_map_lookup_elem(&coverage, &key);
}

INLINE __u64 checksum_of_note(__u64 epoch, __u64 cgroup_id, __u64 first_slots) {
  return stir(stir(epoch ^ cgroup_id) + first_slots) & ~(__u64)NOTE_BYTE;
}

// Gives the layer's `next`.
GLOBAL int add_layer(struct request* request, __u32 slot, __u32 level) {
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &slot);
  if (!request || !layer) return 0;
  if (level && layer->level != level) layer->level = level;
  __u64 count = request->layer_count;
  // cordond stacks no more, and a run whose layer is left out fails its probe.
  if (layer->kind != CORDON_HANGER && count < CORDON_MAX_LAYERS) {
    request->slot[count] = slot;
    // Without its bit, a container always passes through keep_if_concerned().
    request->sandboxes |= (layer->kind == CORDON_SANDBOX && !layer->container.pid_namespace) << count;
    request->layer_count = count + 1;
  }
  return (int)layer->next;
}

// `level` is that cgroup's, or 0 if the caller does not know it.
GLOBAL int add_layers_of(struct request* request, __u64 cgroup_id, __u32 level) {
  __u32* found = bpf_map_lookup_elem(&slots, &cgroup_id);
  if (!found) return 0;
  __u32 slot = *found;
  struct cordon_layer* layer = bpf_map_lookup_elem(&layers, &slot);
  // A hanger goes while its cgroup is in use, and its entry may be another's at once.
  if (!layer || layer->cgroup != cgroup_id) return 0;
  // A gateway is under its sandbox's guardrails.
  struct cordon_layer* holder = layer->served ? layer_of(layer->served) : layer;
  __u32 next = holder && holder->kind != CORDON_ATTACHMENT ? holder->next : 0;
  for (int count = 0; count < CORDON_MAX_GUARDRAILS && next; count++)
    next = add_layer(request, next - 1, level);
  return add_layer(request, slot, level);
}

// All of it is read from one cgroup, not from the task, which could be moved meanwhile. Level 0 is the root
// cgroup, which has no layer.
GLOBAL int search_layers(struct request* request, __u64 cgroup) {
  struct cordon_coverage* notes = coverage_notes();
  if (!request || !notes) return 0;
  // As a barrier: the layers must be no older than the epoch.
  __u64 epoch = __sync_fetch_and_add(&notes->epoch, 0);
  __u32 depth = FIELD(cgroup, cgroup, level);
  for (__u32 level = 1; level < CORDON_MAX_CGROUP_LEVELS && level <= depth; level++)
    add_layers_of(request, ancestor_id(cgroup, level), level);
  if (request->layer_count > NOTED_SLOTS) return 0;
  __u64 id = id_of(cgroup);
  notes->known[id % CORDON_KNOWN_CGROUPS] = (struct cordon_known_cgroup){
      request->first_slots, checksum_of_note(epoch, id, request->first_slots) |
                                request->sandboxes << NOTE_COUNT_BITS | request->layer_count};
  return 0;
}

// A cgroup's note as it was read. `rest` is its last byte if it is sound, and otherwise more.
struct note {
  __u64 first_slots;
  __u64 rest;
};

INLINE struct note note_on(__u64 cgroup_id) {
  struct cordon_coverage* notes = coverage_notes();
  if (!notes) return (struct note){0, ~0ULL};
  volatile struct cordon_known_cgroup* known = &notes->known[cgroup_id % CORDON_KNOWN_CGROUPS];
  __u64 first_slots = known->slots;
  __u64 checksum = known->checksum;
  return (struct note){first_slots,
                       checksum ^ checksum_of_note(*(volatile __u64*)&notes->epoch, cgroup_id, first_slots)};
}

INLINE bool says_no_layer(struct note note) { return !note.rest; }

INLINE bool recall_layers(struct request* request, struct note note) {
  if (note.rest > NOTE_BYTE) return false;
  request->first_slots = note.first_slots;
  request->layer_count = note.rest & NOTE_COUNT_MASK;
  request->sandboxes = note.rest >> NOTE_COUNT_BITS;
  return true;
}

INLINE bool is_released(void) {
  __u32 key = 0;
  __u32* state = bpf_map_lookup_elem(&oversight, &key);
  return state && *state == CORDON_RELEASED;
}

// Whether the user namespace at `inner` is neither the one with this number nor beneath it.
GLOBAL int lies_outside(__u64 inner, __u32 user_namespace) {
#pragma nounroll
  for (int round = 0; round < MAX_NAMESPACE_DEPTH && inner; round++) {
    if (FIELD(user_namespace, inner, ns.inum) == user_namespace) return false;
    inner = (__u64)FIELD(user_namespace, inner, parent);
  }
  return !inner;
}

INLINE bool is_made_outside(__u64 sock, __u32 user_namespace) {
  __u64 maker = (__u64)FIELD(sock, sock, sk_socket, file, f_cred, user_ns);
  return maker && lies_outside(maker, user_namespace);
}

// Who acts is one of these, or the address of a packet's socket.
enum { NO_ACTOR, CURRENT_TASK };

// Moves the layer at `index` down to the request's end. Only sandboxes isolate, so the others are left out
// where they have no say. A container's layers hold only within its pid namespace: the runtime prepares an
// `exec` in its cgroup, and the user who owns that cgroup could move sudo there.
GLOBAL int keep_if_concerned(struct request* request, __u64 index, __u64 actor) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return 0;
  if (layer->kind != CORDON_SANDBOX && (!(layer->heard >> request->op & 1) || is_released())) return 0;
  __u32 pid_namespace = actor == NO_ACTOR ? 0 : layer->container.pid_namespace;
  if (pid_namespace && (actor == CURRENT_TASK ? is_outside_namespace(pid_namespace)
                                              : is_made_outside(actor, layer->container.user_namespace)))
    return 0;
  __u64 count = request->layer_count;
  barrier_var(index);
  if (count >= CORDON_MAX_LAYERS || index >= CORDON_MAX_LAYERS) return 0;
  request->slot[count] = request->slot[index];
  request->sandboxes |= (layer->kind == CORDON_SANDBOX) << count;
  request->layer_count = count + 1;
  return 0;
}

INLINE bool has_only_plain_sandboxes(struct request* request) {
  return request->sandboxes + 1U == 1U << request->layer_count;
}

INLINE bool keep_concerned_layers(struct request* request, __u64 actor) {
  __u32 count = request->layer_count;
  if (has_only_plain_sandboxes(request)) return count;
  request->layer_count = 0;
  request->sandboxes = 0;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && index < count; index++)
    keep_if_concerned(request, index, actor);
  return request->layer_count;
}

// Of the current task. The request must have its `op`, and no layer yet.
GLOBAL int find_layers(struct request* request) {
  if (!request) return false;
  if (!recall_layers(request, note_on(bpf_get_current_cgroup_id())))
    search_layers(request, task_cgroup((void*)bpf_get_current_task()));
  return keep_concerned_layers(request, CURRENT_TASK);
}

// For a hook that is called so often that one more call would show. It has read the current task's note.
INLINE bool find_layers_by(struct request* request, struct note note) {
  if (recall_layers(request, note) && has_only_plain_sandboxes(request)) return request->layer_count;
  request->first_slots = request->layer_count = request->sandboxes = 0;
  return find_layers(request);
}

// For a hook that only sandboxes concern, and that reports nothing.
INLINE bool find_sandboxes(struct request* request) {
  request->op = CORDON_OP_COUNT;
  return find_layers(request);
}

// The user namespace of the container among the request's layers, or 0. A container is in no sandbox.
GLOBAL int containers_user_namespace(struct request* request) {
  if (!request) return 0;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS; index++) {
    if (!is_sandbox(request, index)) continue;
    struct cordon_layer* layer = layer_at(request, index);
    return layer && layer->container.pid_namespace ? (int)layer->container.user_namespace : 0;
  }
  return 0;
}
