// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Writes down what an event is about.
#pragma once

#include "nfs.h"
#include "pids.h"
#include "system_call.h"

enum {
  BUFFER_COUNT = 32,
  BUFFER_TEXT_BYTES = CORDON_TEXT_COUNT * CORDON_TEXT_BYTES,
  NAME_BYTES = 256,
  ARGUMENT_BYTES = 512,
};

// Events are put together in a claimed buffer: per-CPU scratch would be overwritten under preemption.
struct event_buffer {
  __u64 claimed;
  __u64 cursor;
  __u32 size;
  __u32 text;
  struct cordon_event event;
  char bytes[BUFFER_TEXT_BYTES + CORDON_TEXT_BYTES];
};

MAP(drafts, BPF_MAP_TYPE_ARRAY, __u32, struct event_buffer, BUFFER_COUNT, 0);

INLINE char* buffer_end(struct event_buffer* buffer) {
  return buffer->bytes + (buffer->size & (BUFFER_TEXT_BYTES - 1));
}

// Counts the bytes just copied into the current text, unless they overflow it.
INLINE bool keep_copied(struct event_buffer* buffer, long copied) {
  __u32 text = buffer->text & (CORDON_TEXT_COUNT - 1);
  if (copied <= 0 || buffer->event.length[text] + copied >= CORDON_TEXT_BYTES) {
    buffer->event.truncated |= 1 << text;
    return false;
  }
  buffer->event.length[text] += copied;
  buffer->size += copied;
  return true;
}

static long copy_name(__u32 round, struct event_buffer** context) {
  struct event_buffer* buffer = *context;
  __u64 dentry = buffer->cursor;
  buffer->cursor = (__u64)FIELD(dentry, dentry, d_parent);
  if (buffer->cursor == dentry && is_plain_root(dentry)) return 1;
  __u64 name = buffer->cursor == dentry ? nfs_source_of(dentry) : 0;
  if (!name) name = (__u64)FIELD(dentry, dentry, d_name.name);
  if (!keep_copied(buffer, bpf_probe_read_kernel_str(buffer_end(buffer), CORDON_TEXT_BYTES, (void*)name)))
    return 1;
  return buffer->cursor == dentry;
}

GLOBAL int add_path(struct event_buffer* buffer, __u32 text, __u64 dentry) {
  if (!buffer || !dentry) return 0;
  buffer->text = text;
  buffer->cursor = dentry;
  struct event_buffer* context = buffer;
  bpf_loop(CORDON_TEXT_BYTES, copy_name, &context, 0);
  return (int)FIELD(dentry, dentry, d_sb, s_dev);
}

// For a request BY_NAME. It comes before its folder's path.
INLINE int add_name(struct event_buffer* buffer, struct request* request) {
  if (!(request->flags & BY_NAME)) return 0;
  __u32 length = request->number & (NAME_BYTES - 1);
  buffer->text = CORDON_TEXT_TARGET;
  bpf_probe_read_kernel(buffer->bytes, length, (void*)request->name);
  buffer->bytes[length] = 0;
  return keep_copied(buffer, length + 1);
}

static long copy_argument(__u32 index, struct event_buffer** context) {
  struct event_buffer* buffer = *context;
  const char* argument = NULL;
  bpf_probe_read_user(&argument, sizeof(argument), (void*)(buffer->cursor + index * sizeof(argument)));
  if (!argument) return 1;
  long copied = bpf_probe_read_user_str(buffer_end(buffer), ARGUMENT_BYTES, argument);
  // For an empty string the helper counts no NUL, though it writes one.
  if (copied == 0) copied = 1;
  if (copied == ARGUMENT_BYTES) buffer->event.truncated |= 1 << CORDON_TEXT_ARGV;
  return !keep_copied(buffer, copied);
}

// On a new program's stack they lie back to back.
static long copy_stacked_argument(__u32 index, struct event_buffer** context) {
  struct event_buffer* buffer = *context;
  long copied = bpf_probe_read_user_str(buffer_end(buffer), CORDON_TEXT_BYTES, (void*)buffer->cursor);
  if (copied == 0) copied = 1;
  buffer->cursor += copied;
  if (keep_copied(buffer, copied)) return 0;
  if (copied > 0) keep_copied(buffer, CORDON_TEXT_BYTES - 1 - buffer->event.length[CORDON_TEXT_ARGV]);
  return 1;
}

INLINE __u64 program_of(__u64 task) { return (__u64)FIELD(task_struct, task, mm, exe_file, f_path.dentry); }

// For a program that has started, `cgroup` is the address of its arguments, and `number` their count.
GLOBAL int add_process(struct event_buffer* buffer, struct request* request, __u64 task) {
  if (!buffer || !request || !task) return 0;
  __u64 parent = (__u64)FIELD(task_struct, task, real_parent);
  buffer->event.pid = process_number(task);
  buffer->event.ppid = process_number(parent);
  bool has_started = request->op == CORDON_OP_EXEC && request->flags & RECORDS;
  if (has_started) buffer->event.number = add_path(buffer, CORDON_TEXT_DESTINATION, program_of(parent));
  buffer->event.exe_device = add_path(buffer, CORDON_TEXT_EXE, program_of(task));
  buffer->text = CORDON_TEXT_ARGV;
  // In place of arguments, its name: git is one program for a push and a fetch, which need different hints.
  if (request->op == CORDON_OP_READ && buffer->event.decision != CORDON_DECISION_ALLOW) {
    const void* name = (void*)(task + OFFSET_OF(task_struct, comm));
    keep_copied(buffer, bpf_probe_read_kernel_str(buffer_end(buffer), NAME_BYTES, name));
  }
  if (request->op != CORDON_OP_EXEC) return 0;
  struct event_buffer* context = buffer;
  if (has_started) {
    buffer->cursor = request->arguments;
    bpf_loop(request->number, copy_stacked_argument, &context, 0);
  } else {
    buffer->cursor = exec_arguments();
    bpf_loop(CORDON_TEXT_BYTES, copy_argument, &context, 0);
  }
  return 0;
}

INLINE void add_host_name(struct event_buffer* buffer, __u64 admission) {
  for (__u32 bank = 0; bank < 2; bank++) {
    __u64 classes = 0;
    bpf_probe_read_kernel(&classes, sizeof(classes),
                          (void*)(admission + bank * sizeof(struct cordon_classes)));
    if (classes >> CORDON_CLASS_BARRED & 1) buffer->event.detail |= CORDON_NAME_IS_BARRED;
  }
  const void* name = (void*)(admission + __builtin_offsetof(struct cordon_admission, name));
  buffer->text = CORDON_TEXT_TARGET;
  keep_copied(buffer, bpf_probe_read_kernel_str(buffer->bytes, CORDON_NAME_BYTES, name));
}

GLOBAL int add_target(struct event_buffer* buffer, struct request* request) {
  if (!buffer || !request) return 0;
  struct cordon_event* event = &buffer->event;
  event->op = request->op;
  event->target = request->target;
  event->number = request->number;
  event->detail = request->detail;
  if (request->target == CORDON_TARGET_ENDPOINT) {
    event->endpoint = request->endpoint;
    if (request->op == CORDON_OP_REQUEST) {
      buffer->text = CORDON_TEXT_TARGET;
      long copied =
          bpf_probe_read_kernel_str(buffer->bytes, CORDON_REQUEST_BYTES, (void*)request->subject.address);
      if (copied == CORDON_REQUEST_BYTES) event->truncated |= 1 << CORDON_TEXT_TARGET;
      keep_copied(buffer, copied);
    } else if (request->subject.address && request->op != CORDON_OP_LISTEN) {
      add_host_name(buffer, request->subject.address);
    }
  } else if (request->target == CORDON_TARGET_NAME) {
    __u32 length = request->number & (NAME_BYTES - 1);
    buffer->text = CORDON_TEXT_TARGET;
    if (!bpf_probe_read_kernel(buffer->bytes, length, (void*)request->subject.address)) {
      keep_copied(buffer, length);
    }
  } else if (request->target == CORDON_TARGET_PATH) {
    add_name(buffer, request);
    event->device = add_path(buffer, CORDON_TEXT_TARGET, request->subject.address);
    add_path(buffer, CORDON_TEXT_DESTINATION, request->destination.address);
  }
  return 0;
}

INLINE int try_claim(__u32 index) {
  struct event_buffer* buffer = bpf_map_lookup_elem(&drafts, &index);
  return buffer && __sync_val_compare_and_swap(&buffer->claimed, 0, 1) == 0;
}

GLOBAL int claim_buffer(void) {
  for (int index = 0; index < BUFFER_COUNT; index++) {
    if (try_claim(index)) return index;
  }
  return BUFFER_COUNT;
}
