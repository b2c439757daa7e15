// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Turns verdicts into events and an error number.
#pragma once

#include "event_buffer.h"
#include "layers.h"

enum {
  // Unread bytes that one sandbox may have in the ring, so that its flood cannot push out another's event.
  RING_SHARE = 512 << 10,
  CROWDED_RING_SHARE = 2 << 10,
};

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, CORDON_RING_BYTES);
} events SEC(".maps");

INLINE bool has_ring_share(const struct cordon_layer* audience, __u32 uid) {
  bool crowded = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > CORDON_RING_BYTES / 2;
  // An attachment may cover many users, and each has a share.
  __u64 unread = audience->kind == CORDON_ATTACHMENT ? audience->unread[uid % CORDON_USER_SHARES]
                                                     : audience->bytes_sent - audience->bytes_read;
  return (__s64)unread < (crowded ? CROWDED_RING_SHARE : RING_SHARE);
}

INLINE enum cordon_decision decision_of(const struct cordon_layer* layer, __u32 verdict) {
  if (!refuses(verdict)) return CORDON_DECISION_ALLOW;
  // An administrator's layer that only audits refuses nothing at all.
  bool relaxes = layer->kind == CORDON_SANDBOX ? CORDON_RELAXES(layer->audit, verdict & CORDON_REASON_MASK)
                                               : layer->audit;
  return relaxes ? CORDON_DECISION_AUDIT : CORDON_DECISION_DENY;
}

// Null if there is no room for it.
INLINE struct event_buffer* start_event(const struct cordon_layer* audience, __u32 uid) {
  __u32 index = has_ring_share(audience, uid) ? claim_buffer() : BUFFER_COUNT;
  struct event_buffer* buffer = bpf_map_lookup_elem(&drafts, &index);
  if (!buffer) return NULL;
  buffer->size = 0;
  __builtin_memset(&buffer->event, 0, sizeof(buffer->event));
  buffer->event.boot_time_ns = bpf_ktime_get_boot_ns();
  buffer->event.sandbox = audience_of(audience);
  buffer->event.uid = uid;
  return buffer;
}

INLINE bool send_event(struct cordon_layer* audience, struct event_buffer* buffer) {
  __u32 size = sizeof(buffer->event) + (buffer->size & (BUFFER_TEXT_BYTES - 1));
  bool is_sent = !bpf_ringbuf_output(&events, &buffer->event, size, 0);
  if (is_sent) {
    __sync_fetch_and_add(&audience->bytes_sent, size);
    __sync_fetch_and_add(&audience->unread[buffer->event.uid % CORDON_USER_SHARES], size);
  }
  __sync_lock_test_and_set(&buffer->claimed, 0);
  return is_sent;
}

// Tells the audience of the layer at `recipient` of the verdict of the layer at `judge`. Every call is sent
// or counted lost.
GLOBAL int report(struct request* request, __u32 recipient, __u32 judge, __u32 verdict) {
  if (!request || request->flags & SILENT) return 0;
  struct cordon_layer* audience = layer_at(request, recipient);
  struct cordon_layer* layer = layer_at(request, judge);
  if (audience && (audience->served || audience->kind == CORDON_GUARDRAIL))
    audience = layer_of(sandbox_of(audience));
  if (!audience || !layer) return 0;
  __sync_fetch_and_add(&audience->happened, 1);

  __u64 task = request->flags & FOR_CLIENT ? request->client_task : bpf_get_current_task();
  if (request->flags & NO_PROCESS) task = 0;
  __u32 uid = task ? FIELD(task_struct, task, real_cred, uid.val) : 0;
  struct event_buffer* buffer = start_event(audience, uid);
  if (!buffer) {
    __sync_fetch_and_add(&audience->lost, 1);
    return 0;
  }
  buffer->event.layer = name_in_events(layer);
  buffer->event.verdict = verdict;
  buffer->event.decision = decision_of(layer, verdict);
  buffer->event.is_confined = request->sandboxes != 0;
  add_target(buffer, request);
  add_process(buffer, request, task);
  if (!send_event(audience, buffer)) __sync_fetch_and_add(&audience->lost, 1);
  return 0;
}

// A tally holds the verdict of the innermost layer that refused, with that layer's index.
enum { TALLY_SHIFT = 28, TALLY_VERDICT = (1 << TALLY_SHIFT) - 1 };

INLINE int revision_of(__u32 table) {
  __u32* segment = segment_of(table);
  return segment ? (int)((struct cordon_table*)table_at(segment, table, 0))->revision : 0;
}

INLINE int recorded_by(__u32 table) {
  __u32* segment = segment_of(table);
  return segment ? (int)((struct cordon_table*)table_at(segment, table, 0))->recorded : 0;
}

INLINE bool share_audience(struct request* request, __u32 one, __u32 other) {
  struct cordon_layer* first = layer_at(request, one);
  struct cordon_layer* second = layer_at(request, other);
  return first && second && audience_of(first) == audience_of(second);
}

GLOBAL int record(struct request* request, __u32 index, __u32 verdict, __u32 tally) {
  if (!request) return CORDON_UNDECIDED;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer) return CORDON_UNDECIDED;
  if (layer->kind != CORDON_SANDBOX && !(layer->judged >> request->op & 1)) verdict = CORDON_ALLOWED;
  if (!verdict) {
    if (request->flags & RECORDS && recorded_by(request->table) >> request->op & 1)
      request->recorders |= 1 << index;
    return (int)tally;
  }
  request->recorders &= ~(1 << index);
  request->flags |= OBJECTED;
  // A sandbox hears once of a refusal, and a guardrail's comes first, since no flag fixes that.
  if (tally && share_audience(request, index, tally >> TALLY_SHIFT)) return (int)tally;
  verdict |= (revision_of(request->table) & CORDON_REVISION_MASK) << CORDON_REVISION_SHIFT;
  // Nothing was allowed if an outer layer has refused.
  bool denied = decision_of(layer, verdict) == CORDON_DECISION_DENY;
  if (denied || !(tally || request->flags & BACKSTOP)) report(request, index, index, verdict);
  return (int)(denied ? verdict | index << TALLY_SHIFT : tally);
}

// Each audience hears once. `told` and the result are the index of the last layer that has reported.
GLOBAL int tell_recorder(struct request* request, __u32 index, __u32 told) {
  if (!request || !(request->recorders >> index & 1) || share_audience(request, index, told))
    return (int)told;
  struct cordon_layer* layer = layer_at(request, index);
  __u32 revision = layer ? revision_of(layer->table) & CORDON_REVISION_MASK : 0;
  report(request, index, index, CORDON_RECORDED | revision << CORDON_REVISION_SHIFT);
  return (int)index;
}

// Gives the error number, or 0.
GLOBAL int conclude(struct request* request, __u32 tally) {
  if (!request) return EACCES;
  __u32 innermost = request->layer_count - 1;
  if (!tally) {
    // A gateway only repeats what its client did.
    struct cordon_layer* last = layer_at(request, innermost);
    if (last && last->served) return 0;
    __u32 told = CORDON_MAX_LAYERS;
#pragma nounroll
    for (__u32 index = 0; index < CORDON_MAX_LAYERS; index++) told = tell_recorder(request, index, told);
    return 0;
  }
  // The innermost sandbox also hears of a refusal by a layer around it, or its user would see no cause.
  __u32 judge = tally >> TALLY_SHIFT;
  if (request->sandboxes && !share_audience(request, judge, innermost))
    report(request, innermost, judge, tally & TALLY_VERDICT);
  if (tally & CORDON_LOOKS_ABSENT) return ENOENT;
  __u32 reason = tally & CORDON_REASON_MASK;
  // EXDEV makes mv and cp fall back to copying, where each file is judged as usual.
  if (reason == CORDON_WIDENS || reason == CORDON_COPY_INSTEAD) return EXDEV;
  return request->op >= CORDON_OP_SIGNAL ? EPERM : EACCES;
}

GLOBAL int select_layer(struct request* request, __u32 index) {
  if (!request || index >= request->layer_count) return false;
  request->case_pass = ONLY_PASS;
  struct cordon_layer* layer = layer_at(request, index);
  request->table = layer ? *(volatile __u32*)&layer->table : ~0U;
  return true;
}

INLINE int judge_each_case(struct request* request, __u32 index, int (*judge)(struct request*, __u32)) {
  int verdict = judge(request, index);
  if (request->case_pass != EXACT_PASS) return verdict;
  request->case_pass = FOLDED_PASS;
  return graver(verdict, judge(request, index));
}

// The hook's return value.
INLINE int result_of(struct request* request, __u32 tally) {
  if (!tally && request->flags & WAITS) return -EAGAIN;
  if (!tally && !request->recorders) return 0;
  // The verifier wants to see constants here.
  int error = conclude(request, tally);
  if (!error) return 0;
  barrier_var(error);
  if (error == EXDEV) return -EXDEV;
  barrier_var(error);
  if (error == ENOENT) return -ENOENT;
  barrier_var(error);
  return error == EPERM ? -EPERM : -EACCES;
}

// Asks every layer, and gives the hook's return value.
INLINE int enforce(struct request* request, int (*judge)(struct request*, __u32)) {
  __u32 tally = 0;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && select_layer(request, index); index++)
    tally = record(request, index, judge_each_case(request, index, judge), tally);
  return result_of(request, tally);
}

INLINE int judge_unsupported(struct request* request, __u32 index) {
  return is_sandbox(request, index) ? CORDON_UNSUPPORTED : CORDON_ALLOWED;
}

INLINE int judge_unreadable(struct request* request, __u32 index) { return CORDON_UNDECIDED; }

// `cgroup` is the other party's.
GLOBAL int judge_membership(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  bool is_outside = is_sandbox(request, index) && !layer_contains(request, index, request->peer_cgroup);
  return is_outside ? CORDON_OUTSIDE : CORDON_ALLOWED;
}

// For an operation that no policy can allow.
INLINE int refuse(struct request* request) {
  return find_layers(request) ? enforce(request, judge_unsupported) : 0;
}
