// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Turns verdicts into events and an error number.
#pragma once

#include "layers.h"
#include "system_call.h"

enum {
  DRAFT_COUNT = 32,
  DRAFT_TEXT_BYTES = CORDON_TEXT_COUNT * CORDON_TEXT_BYTES,
  NAME_BYTES = 256,
  ARGUMENT_BYTES = 512,
  // Unread bytes that one sandbox may have in the ring, so that its flood cannot push out another's event.
  RING_SHARE = 512 << 10,
  CROWDED_RING_SHARE = 2 << 10,
};

// Events are drafted in a claimed buffer: per-CPU scratch would be overwritten under preemption.
struct draft {
  __u64 claimed;
  __u64 cursor;
  __u32 size;
  __u32 text;
  struct cordon_event event;
  char bytes[DRAFT_TEXT_BYTES + ARGUMENT_BYTES];
};

MAP(drafts, BPF_MAP_TYPE_ARRAY, __u32, struct draft, DRAFT_COUNT, 0);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, CORDON_RING_BYTES);
} events SEC(".maps");

INLINE char* draft_end(struct draft* draft) { return draft->bytes + (draft->size & (DRAFT_TEXT_BYTES - 1)); }

// Counts the bytes just copied into the current text, unless they overflow it.
INLINE bool keep_copied(struct draft* draft, long copied) {
  __u32 text = draft->text & (CORDON_TEXT_COUNT - 1);
  if (copied <= 0 || draft->event.length[text] + copied >= CORDON_TEXT_BYTES) {
    draft->event.truncated |= 1 << text;
    return false;
  }
  draft->event.length[text] += copied;
  draft->size += copied;
  return true;
}

static long copy_name(__u32 round, struct draft** context) {
  struct draft* draft = *context;
  __u64 dentry = draft->cursor;
  draft->cursor = (__u64)FIELD(dentry, dentry, d_parent);
  if (draft->cursor == dentry && dentry == (__u64)FIELD(dentry, dentry, d_sb, s_root)) return 1;
  const unsigned char* name = FIELD(dentry, dentry, d_name.name);
  if (!keep_copied(draft, bpf_probe_read_kernel_str(draft_end(draft), NAME_BYTES, name))) return 1;
  return draft->cursor == dentry;
}

GLOBAL int draft_path(struct draft* draft, __u32 text, __u64 dentry) {
  if (!draft || !dentry) return 0;
  draft->text = text;
  draft->cursor = dentry;
  struct draft* context = draft;
  bpf_loop(CORDON_TEXT_BYTES, copy_name, &context, 0);
  return (int)FIELD(dentry, dentry, d_sb, s_dev);
}

static long copy_argument(__u32 index, struct draft** context) {
  struct draft* draft = *context;
  const char* argument = NULL;
  bpf_probe_read_user(&argument, sizeof(argument), (void*)(draft->cursor + index * sizeof(argument)));
  if (!argument) return 1;
  long copied = bpf_probe_read_user_str(draft_end(draft), ARGUMENT_BYTES, argument);
  // For an empty string the helper counts no NUL, though it writes one.
  if (copied == 0) copied = 1;
  if (copied == ARGUMENT_BYTES) draft->event.truncated |= 1 << CORDON_TEXT_ARGV;
  return !keep_copied(draft, copied);
}

GLOBAL int draft_process(struct draft* draft, __u64 task) {
  if (!draft || !task) return 0;
  draft->event.pid = FIELD(task_struct, task, tgid);
  draft->event.ppid = FIELD(task_struct, task, real_parent, tgid);
  draft->event.uid = FIELD(task_struct, task, real_cred, uid.val);
  draft->event.exe_device =
      draft_path(draft, CORDON_TEXT_EXE, (__u64)FIELD(task_struct, task, mm, exe_file, f_path.dentry));
  if (draft->event.op != CORDON_OP_EXEC) return 0;
  draft->text = CORDON_TEXT_ARGV;
  draft->cursor = exec_arguments();
  struct draft* context = draft;
  bpf_loop(CORDON_TEXT_BYTES, copy_argument, &context, 0);
  return 0;
}

INLINE void draft_host_name(struct draft* draft, __u64 admission) {
  for (__u32 bank = 0; bank < 2; bank++) {
    __u64 classes = 0;
    bpf_probe_read_kernel(&classes, sizeof(classes),
                          (void*)(admission + bank * sizeof(struct cordon_classes)));
    if (classes >> CORDON_CLASS_BARRED & 1) draft->event.detail |= CORDON_NAME_IS_BARRED;
  }
  const void* name = (void*)(admission + __builtin_offsetof(struct cordon_admission, name));
  draft->text = CORDON_TEXT_TARGET;
  keep_copied(draft, bpf_probe_read_kernel_str(draft->bytes, CORDON_NAME_BYTES, name));
}

GLOBAL int draft_target(struct draft* draft, struct request* request) {
  if (!draft || !request) return 0;
  struct cordon_event* event = &draft->event;
  event->op = request->op;
  event->target = request->target;
  event->number = request->number;
  event->detail = request->detail;
  if (request->target == CORDON_TARGET_ENDPOINT) {
    event->endpoint = request->endpoint;
    if (request->subject.address && request->op != CORDON_OP_LISTEN) {
      draft_host_name(draft, request->subject.address);
    }
  } else if (request->target == CORDON_TARGET_NAME) {
    __u32 length = request->number & (NAME_BYTES - 1);
    draft->text = CORDON_TEXT_TARGET;
    if (!bpf_probe_read_kernel(draft->bytes, length, (void*)request->subject.address)) {
      keep_copied(draft, length);
    }
  } else if (request->target == CORDON_TARGET_PATH) {
    event->device = draft_path(draft, CORDON_TEXT_TARGET, request->subject.address);
    draft_path(draft, CORDON_TEXT_DESTINATION, request->destination.address);
  }
  return 0;
}

GLOBAL int try_claim(__u32 index) {
  struct draft* draft = bpf_map_lookup_elem(&drafts, &index);
  return draft && __sync_val_compare_and_swap(&draft->claimed, 0, 1) == 0;
}

GLOBAL int claim_draft(void) {
  for (int index = 0; index < DRAFT_COUNT; index++) {
    if (try_claim(index)) return index;
  }
  return DRAFT_COUNT;
}

INLINE bool has_ring_share(const struct cordon_layer* sandbox) {
  bool crowded = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > CORDON_RING_BYTES / 2;
  return (__s64)(sandbox->bytes_sent - sandbox->bytes_read) < (crowded ? CROWDED_RING_SHARE : RING_SHARE);
}

INLINE enum cordon_decision decision_of(const struct cordon_layer* layer, __u32 verdict) {
  if (!refuses(verdict)) return CORDON_DECISION_ALLOW;
  return CORDON_RELAXES(layer->audit, verdict & CORDON_REASON_MASK) ? CORDON_DECISION_AUDIT
                                                                    : CORDON_DECISION_DENY;
}

// Tells the sandbox at `recipient` of the verdict of the layer at `judge`. Every call is sent or counted
// lost.
GLOBAL int report(struct request* request, __u32 recipient, __u32 judge, __u32 verdict) {
  if (!request || recipient >= CORDON_MAX_NESTING || request->flags & SILENT) return 0;
  struct cordon_layer* sandbox = layer_at(request, recipient);
  struct cordon_layer* layer = layer_at(request, judge);
  if (sandbox && sandbox->ward) sandbox = layer_of(sandbox->ward);
  if (!sandbox || !layer) return 0;
  __sync_fetch_and_add(&sandbox->happened, 1);

  __u32 index = has_ring_share(sandbox) ? claim_draft() : DRAFT_COUNT;
  struct draft* draft = bpf_map_lookup_elem(&drafts, &index);
  if (!draft) {
    __sync_fetch_and_add(&sandbox->lost, 1);
    return 0;
  }
  draft->size = 0;
  __builtin_memset(&draft->event, 0, sizeof(draft->event));
  draft->event.boot_time_ns = bpf_ktime_get_boot_ns();
  draft->event.sandbox = sandbox->cgroup;
  draft->event.layer = sandbox_of(layer);
  draft->event.verdict = verdict;
  draft->event.decision = decision_of(layer, verdict);
  draft_target(draft, request);
  if (!(request->flags & NO_PROCESS)) {
    draft_process(draft, request->flags & FOR_CLIENT ? request->cgroup : bpf_get_current_task());
  }

  __u32 size = sizeof(draft->event) + (draft->size & (DRAFT_TEXT_BYTES - 1));
  if (bpf_ringbuf_output(&events, &draft->event, size, 0)) {
    __sync_fetch_and_add(&sandbox->lost, 1);
  } else {
    __sync_fetch_and_add(&sandbox->bytes_sent, size);
  }
  __sync_lock_test_and_set(&draft->claimed, 0);
  return 0;
}

// A tally holds the verdict of the innermost layer that refused, with that layer's index.
enum { TALLY_SHIFT = 28, TALLY_VERDICT = (1 << TALLY_SHIFT) - 1 };

GLOBAL int revision_of(__u32 table) {
  __u32* segment = segment_of(table);
  return segment ? (int)((struct cordon_table*)table_at(segment, table, 0))->revision : 0;
}

GLOBAL int record(struct request* request, __u32 index, __u32 verdict, __u32 tally) {
  if (!request) return CORDON_UNDECIDED;
  struct cordon_layer* layer = layer_at(request, index);
  if (!layer) return CORDON_UNDECIDED;
  if (verdict) verdict |= (revision_of(request->table) & CORDON_REVISION_MASK) << CORDON_REVISION_SHIFT;
  enum cordon_decision decision = decision_of(layer, verdict);
  // Nothing was allowed if an outer layer has refused.
  bool denied = decision == CORDON_DECISION_DENY;
  if (verdict && (denied || !(tally || request->flags & BACKSTOP))) report(request, index, index, verdict);
  return (int)(denied ? verdict | index << TALLY_SHIFT : tally);
}

GLOBAL int conclude(struct request* request, __u32 tally) {
  if (!request) return EACCES;
  // The innermost sandbox also hears of a refusal by one around it, or its user would see no cause.
  __u32 innermost = request->layer_count - 1;
  __u32 judge = tally >> TALLY_SHIFT;
  if (judge != innermost) report(request, innermost, judge, tally & TALLY_VERDICT);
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

// Asks every layer, and gives the hook's return value.
INLINE int enforce(struct request* request, int (*judge)(struct request*, __u32)) {
  __u32 tally = 0;
  for (__u32 index = 0; index < CORDON_MAX_NESTING && select_layer(request, index); index++) {
    int verdict = judge(request, index);
    if (request->case_pass == EXACT_PASS) {
      request->case_pass = FOLDED_PASS;
      verdict = graver(verdict, judge(request, index));
    }
    tally = record(request, index, verdict, tally);
  }
  if (!tally) return 0;
  // The verifier wants to see constants here.
  int error = conclude(request, tally);
  if (error == EXDEV) return -EXDEV;
  barrier_var(error);
  return error == EPERM ? -EPERM : -EACCES;
}

INLINE int judge_unsupported(struct request* request, __u32 index) { return CORDON_UNSUPPORTED; }

// `cgroup` is the other party's.
GLOBAL int judge_membership(struct request* request, __u32 index) {
  return request && layer_contains(request, index, request->cgroup) ? CORDON_ALLOWED : CORDON_OUTSIDE;
}

// For an operation that no policy can allow.
INLINE int refuse(struct request* request) {
  return find_layers(request) ? enforce(request, judge_unsupported) : 0;
}
