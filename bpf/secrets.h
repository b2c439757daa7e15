// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Files that may hold a secret. Only their content can tell, so the sandbox's launcher is asked.
#pragma once

#include "ownership.h"
#include "pause.h"
#include "report.h"

#define NS_PER_SECOND 1000000000ULL
#define LONGEST_WAIT_NS (10 * NS_PER_SECOND)

MAP(screenings, BPF_MAP_TYPE_LRU_HASH, struct cordon_suspect, struct cordon_screening, 8192, 0);

INLINE __u64 change_time(__u64 inode) {
  if (bpf_core_field_exists(((struct inode___split_time*)0)->i_ctime_sec)) {
    return FIELD(inode___split_time, inode, i_ctime_sec) * NS_PER_SECOND +
           (FIELD(inode___split_time, inode, i_ctime_nsec) & ~I_CTIME_QUERIED);
  }
  if (bpf_core_field_exists(((struct inode___private_time*)0)->__i_ctime)) {
    return FIELD(inode___private_time, inode, __i_ctime.tv_sec) * NS_PER_SECOND +
           FIELD(inode___private_time, inode, __i_ctime.tv_nsec);
  }
  return FIELD(inode___public_time, inode, i_ctime.tv_sec) * NS_PER_SECOND +
         FIELD(inode___public_time, inode, i_ctime.tv_nsec);
}

GLOBAL int describe_suspect(struct cordon_suspect* suspect, __u64 dentry, __u32 access) {
  if (!suspect) return 0;
  __u64 inode = (__u64)FIELD(dentry, dentry, d_inode);
  suspect->inode = FIELD(inode, inode, i_ino);
  suspect->changed_ns = change_time(inode);
  suspect->size = FIELD(inode, inode, i_size);
  suspect->device = FIELD(inode, inode, i_sb, s_dev);
  suspect->generation = FIELD(inode, inode, i_generation);
  suspect->uid = FIELD(task_struct, bpf_get_current_task(), real_cred, uid.val);
  suspect->is_secret_by_name = (access & CORDON_SECRET_BY_NAME) != 0;
  return 0;
}

GLOBAL int send_question(struct request* request, __u32 index, struct cordon_suspect* suspect, __u64 dentry) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!layer || !suspect) return false;
  struct event_buffer* buffer = start_event(layer, suspect->uid);
  if (!buffer) return false;
  buffer->event.target = CORDON_TARGET_SUSPECT;
  add_name(buffer, request);
  buffer->event.device = add_path(buffer, CORDON_TEXT_TARGET, dentry);
  buffer->text = CORDON_TEXT_ARGV;
  bpf_probe_read_kernel(buffer_end(buffer), sizeof(*suspect), suspect);
  keep_copied(buffer, sizeof(*suspect));
  return send_event(layer, buffer);
}

APART void add_screening(const struct cordon_suspect* suspect) {
  struct cordon_screening first = {CORDON_UNASKED, bpf_ktime_get_ns() + LONGEST_WAIT_NS};
  bpf_map_update_elem(&screenings, suspect, &first, BPF_NOEXIST);
}

// Gives an enum cordon_finding. CORDON_ASKED means that the call should wait.
INLINE int ask_launcher(struct request* request, __u32 index, struct cordon_suspect* suspect, __u64 dentry) {
  struct cordon_screening* screening = bpf_map_lookup_elem(&screenings, suspect);
  if (!screening) {
    add_screening(suspect);
    screening = bpf_map_lookup_elem(&screenings, suspect);
    if (!screening) return CORDON_WITHHELD;
  }
  if (__sync_val_compare_and_swap(&screening->finding, CORDON_UNASKED, CORDON_ASKED) == CORDON_UNASKED &&
      !send_question(request, index, suspect, dentry))
    __sync_val_compare_and_swap(&screening->finding, CORDON_ASKED, CORDON_UNASKED);
  __u64 finding = screening->finding;
  if (finding > CORDON_ASKED) return (int)finding;
  return bpf_ktime_get_ns() < screening->deadline_ns && can_pause() ? CORDON_ASKED : CORDON_WITHHELD;
}

GLOBAL int screen(struct request* request, __u32 index, __u64 dentry, __u32 access) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return CORDON_WITHHELD;
  struct cordon_suspect suspect = {.tag = layer->owner};
  describe_suspect(&suspect, dentry, access);
  // A nested sandbox's launcher could claim any owner, so only an outermost one clears a file for later runs.
  bool is_outermost = !(request->sandboxes & ((1 << index) - 1));
  if (is_outermost && bpf_map_lookup_elem(&screenings, &suspect)) return CORDON_CLEARED;

  suspect.tag = run_tag(layer);
  int finding = ask_launcher(request, index, &suspect, dentry);
  if (finding == CORDON_CLEARED && is_outermost) {
    suspect.tag = layer->owner;
    add_screening(&suspect);
  }
  return finding;
}

// As by `op inject >.env`: it holds no secret yet, and a descriptor would read the one that comes.
INLINE bool is_being_filled(struct request* request, __u64 dentry) {
  if (FIELD(dentry, dentry, d_inode, i_size)) return false;
  return FIELD(dentry, dentry, d_inode, i_writecount.counter) > (request->op == CORDON_OP_WRITE);
}

// What is left of `verdict` on the subject or the destination, if its name marks it as a secret.
GLOBAL int keep_secret(struct request* request, __u32 index, struct cordon_state* state,
                       struct object* object, int verdict) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer || !state || !object) return CORDON_UNDECIDED;
  bool reads = request->op == CORDON_OP_READ || request->op == CORDON_OP_EXEC;
  if (!(state->access & (reads ? CORDON_SECRET_READ : CORDON_SECRET_CHANGE)) || !object->mode ||
      S_ISDIR(object->mode) || S_ISLNK(object->mode) || is_own(object, index))
    return verdict;
  // Learning lets all else through.
  if (refuses(verdict) && layer->audit != CORDON_LEARNING) return verdict;
  // An administrator's layer does not take a user's word.
  int finding =
      is_sandbox(request, index) && S_ISREG(object->mode) && !is_being_filled(request, object->address)
          ? screen(request, index, object->address, state->access)
          : CORDON_WITHHELD;
  if (finding == CORDON_ASKED) request->flags |= WAITS;
  if (finding == CORDON_ASKED || finding == CORDON_CLEARED) {
    // Changed, it would no longer be what git holds.
    if (!reads && object->address == request->subject.address) request->flags |= ADOPTS;
    return verdict;
  }
  __u32 absence = finding == CORDON_REPLACED && request->op == CORDON_OP_READ ? CORDON_LOOKS_ABSENT : 0;
  return graver(verdict, (int)(verdict_of(CORDON_DENIED, state->secret_rule) | absence));
}
