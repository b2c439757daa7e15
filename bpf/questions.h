// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Has a refused call wait while cordond asks about it. The hooks never take an answer for a verdict: an
// allowed call starts again, and a table judges it.
#pragma once

#include "secrets.h"
#include "vetted.h"

#define REMINDER_NS (20 * 1000000ULL)

// By a sandbox's cgroup: until when someone listens. cordond renews it, so it lapses when cordond dies.
MAP(listeners, BPF_MAP_TYPE_HASH, __u64, __u64, CORDON_MAX_SANDBOXES, BPF_F_NO_PREALLOC);
// By thread.
MAP(waits, BPF_MAP_TYPE_LRU_HASH, __u32, struct cordon_wait, 4096, 0);

enum { GOES_ON, MUST_WAIT, JUDGE_AGAIN, IS_APPROVED };

INLINE bool has_listener(const struct cordon_layer* layer) {
  __u64 cgroup = layer->cgroup;
  __u64* until = bpf_map_lookup_elem(&listeners, &cgroup);
  return until && bpf_ktime_get_ns() < *until;
}

INLINE bool could_be_mended(__u32 verdict) {
  __u32 reason = verdict & (CORDON_REASON_MASK | CORDON_LOOKS_ABSENT);
  return reason == CORDON_NO_GRANT || reason == CORDON_NOT_OWN || reason == CORDON_PROTECTED_NAME ||
         reason == CORDON_UNNAMED_DEVICE;
}

// The same each time that one call starts again.
GLOBAL __u64 fingerprint_of(struct request* request, __u64 sandbox) {
  if (!request) return 0;
  __u64 hash = stir(stir(sandbox) + request->op);
  if (request->target == CORDON_TARGET_NAME)
    return hash_bytes(hash, request->subject.address, request->number);
  if (request->target == CORDON_TARGET_ENDPOINT)
    return hash_bytes(hash, address_of(&request->endpoint), sizeof(request->endpoint));
  hash = stir(hash + place_of(request->subject.address));
  return request->destination.address ? stir(hash + place_of(request->destination.address)) : hash;
}

GLOBAL int add_waiter(struct event_buffer* buffer, struct request* request, __u64 call, __u32 change) {
  if (!buffer || !request) return 0;
  // The stack has no room for it, and the texts have left the buffer's end free.
  struct cordon_waiter* waiter = (struct cordon_waiter*)(buffer + 1) - 1;
  __builtin_memset(waiter, 0, sizeof(*waiter));
  waiter->call = call;
  waiter->thread = request->flags & FOR_CLIENT ? request->number : current_thread();
  waiter->mode = request->subject.mode;
  waiter->change = change;
  if (change) {
    describe_suspect(&waiter->file, request->subject.address, 0);
    waiter->folder = FIELD(dentry, request->destination.address, d_parent, d_inode, i_ino);
    waiter->place = place_of(request->destination.address);
  }
  bpf_probe_read_kernel(buffer_end(buffer), sizeof(*waiter), waiter);
  buffer->size += sizeof(*waiter);
  return 0;
}

INLINE bool send_wait(struct request* request, __u32 index, __u32 verdict, __u64 call, __u32 change,
                      bool is_for_client) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return false;
  __u64 task = is_for_client ? request->client_task : bpf_get_current_task();
  struct event_buffer* buffer = start_event(layer, FIELD(task_struct, task, real_cred, uid.val));
  if (!buffer) return false;
  buffer->event.layer = layer->cgroup;
  buffer->event.verdict = verdict | (revision_of(request->table) & CORDON_REVISION_MASK)
                                        << CORDON_REVISION_SHIFT;
  buffer->event.decision = CORDON_DECISION_ASK;
  add_target(buffer, request);
  add_process(buffer, request, task);
  add_waiter(buffer, request, call, change);
  return send_event(layer, buffer);
}

GLOBAL int tell_of_wait(struct request* request, __u32 index, __u32 verdict, __u64 call, __u32 change) {
  return send_wait(request, index, verdict, call, change, false);
}

APART void begin_wait(__u64 call, __u64 now) {
  __u32 thread = current_thread();
  struct cordon_wait wait = {.call = call, .deadline_ns = now + LONGEST_WAIT_NS};
  bpf_map_update_elem(&waits, &thread, &wait, BPF_ANY);
}

INLINE struct cordon_wait* own_wait(void) {
  __u32 thread = current_thread();
  return bpf_map_lookup_elem(&waits, &thread);
}

GLOBAL int end_wait(void) {
  __u32 thread = current_thread();
  bpf_map_delete_elem(&waits, &thread);
  return 0;
}

// What is to become of this layer's refusal. For JUDGE_AGAIN it has chosen the table.
GLOBAL int consult(struct request* request, __u32 index, __u32 verdict) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer || layer->kind != CORDON_SANDBOX || layer->served || layer->audit ||
      request->flags & SILENT || !could_be_mended(verdict))
    return GOES_ON;
  __u32 change = vetting_of(request, index, verdict);
  if (change == CORDON_CHANGE_APPROVED) return end_wait(), IS_APPROVED;
  bool is_heard = has_listener(layer);
  if (!is_heard && !change) return GOES_ON;

  __u64 call = fingerprint_of(request, layer->cgroup);
  __u64 now = bpf_ktime_get_ns();
  struct cordon_wait* wait = own_wait();
  bool is_current = wait && wait->call == call &&
                    (wait->state == CORDON_WAITING ? !wait->told_ns || now < wait->told_ns + LONGEST_WAIT_NS
                                                   : now < wait->deadline_ns);
  if (!is_current) {
    // cordond holds a thread as its tracer, and a thread can have only one.
    if (!change && FIELD(task_struct, bpf_get_current_task(), ptrace)) return GOES_ON;
    begin_wait(call, now);
    wait = own_wait();
  }
  if (!wait) return GOES_ON;
  __u64 table = wait->table ^ call;
  if (wait->state == CORDON_ALLOWED_ONCE && !(table >> 32)) {
    request->table = table;
    request->case_pass = ONLY_PASS;
    return JUDGE_AGAIN;
  }
  if (wait->state != CORDON_WAITING || (!is_heard && now > wait->deadline_ns)) return end_wait(), GOES_ON;
  if (now > wait->told_ns + REMINDER_NS && tell_of_wait(request, index, verdict, call, change))
    wait->told_ns = now;
  return MUST_WAIT;
}

// Other layers would otherwise report the call each time that it goes round.
GLOBAL int has_just_asked(void) {
  struct cordon_wait* wait = own_wait();
  return wait && wait->state == CORDON_WAITING && bpf_ktime_get_ns() < wait->told_ns + REMINDER_NS;
}

// As enforce(), but it gives -EINPROGRESS for a call that must wait for an answer.
INLINE int enforce_or_consult(struct request* request, int (*judge)(struct request*, __u32),
                              bool (*may_wait)(void)) {
  if (request->layer_count > 1 && has_just_asked() && may_wait()) return -EINPROGRESS;
  __u32 tally = 0;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && select_layer(request, index); index++) {
    int verdict = judge_each_case(request, index, judge);
    int step = verdict && !tally && may_wait() ? consult(request, index, verdict) : GOES_ON;
    if (step == MUST_WAIT) return -EINPROGRESS;
    if (step == IS_APPROVED) verdict = CORDON_ALLOWED;
    if (step == JUDGE_AGAIN) {
      verdict = judge_each_case(request, index, judge);
      if (!(request->flags & WAITS)) end_wait();
    }
    tally = record(request, index, verdict, tally);
  }
  return result_of(request, tally);
}

// For an LSM hook whose call may start again, to wait for an answer or for a file to be screened.
INLINE int enforce_or_wait(struct request* request, int (*judge)(struct request*, __u32)) {
  int result = enforce_or_consult(request, judge, can_pause);
  if (result != -EAGAIN && result != -EINPROGRESS) return result;
  // Where the wait may be long, a signal ends it as it would any slow call.
  bool is_interruptible = result == -EINPROGRESS && !is_interrupted_by_continuing();
  // A unix socket's hooks run under a spin lock.
  if (!prepare_restart(request->op != CORDON_OP_UNIX)) return -EACCES;
  if (is_interruptible) return -ERESTARTSYS;
  return -ERESTARTNOINTR;
}
