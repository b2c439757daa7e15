// SPDX-License-Identifier: MIT OR GPL-2.0-only
// SIGIO is sent from an interrupt, where the sender is unknown. So it is judged when it is set up.
#pragma once

#include "report.h"
#include "tasks.h"

INLINE __u64 owner_record(__u64 file) {
  if (bpf_core_field_exists(((struct file___pointing_at_owner*)0)->f_owner)) {
    return (__u64)FIELD(file___pointing_at_owner, file, f_owner);
  }
  return file + OFFSET_OF(file___holding_owner, f_owner);
}

// A descriptor that is shared with the outside may have an owner there, who would get the signals.
INLINE int signal_owner(struct request* request, struct file* file) {
  if (!find_layers(request)) return 0;
  __u64 record = owner_record(address_of(file));
  __u64 owner = (__u64)FIELD(fown_struct, record, pid);
  if (!owner) return 0;
  if (FIELD(fown_struct, record, pid_type) <= PIDTYPE_TGID) {
    __u64 task = first_task(owner, PIDTYPE_PID);
    if (!task) return 0;
    aim_at_task(request, task);
  }
  return enforce(request, judge_membership);
}

// A terminal that is asked makes its whole foreground group the owner.
INLINE int ask_for_signals(struct request* request, struct file* file) {
  request->op = CORDON_OP_SIGNAL;
  request->target = CORDON_TARGET_NUMBER;
  return S_ISCHR(file->f_inode->i_mode) ? refuse(request) : signal_owner(request, file);
}

SEC("lsm/file_fcntl")
int BPF_PROG(file_fcntl, struct file* file, unsigned int command, unsigned long argument) {
  struct request request = {.op = CORDON_OP_SIGNAL};
  if (command == F_SETFL && argument & FASYNC && !(file->f_flags & FASYNC))
    return ask_for_signals(&request, file);
  if (command == F_SETSIG || command == F_SETLEASE || command == F_SETDELEG || command == F_NOTIFY)
    return signal_owner(&request, file);
  // A process may name only itself: another number could change hands before the kernel looks it up.
  bool names_another =
      command == F_SETOWN && (int)argument && (__u32)argument != number_at(own_pid(), own_pid_level());
  if (!names_another && command != F_SETOWN_EX) return 0;
  request.number = names_another ? argument : 0;
  return refuse(&request);
}
