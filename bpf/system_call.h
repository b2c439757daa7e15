// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Arguments of the current system call that its hook is not given.
#pragma once

#include "common.h"

INLINE __u64 saved_registers(void) { return address_of((void*)bpf_task_pt_regs(bpf_get_current_task_btf())); }

#if defined(__TARGET_ARCH_x86)

// The kernel ignores the upper half of a call's number, and saves it all the same.
INLINE bool is_in_open_call(void) {
  enum { OPEN = 2, OPENAT = 257 };
  __u32 call = ((struct pt_regs*)bpf_task_pt_regs(bpf_get_current_task_btf()))->orig_ax;
  return call == OPENAT || call == OPEN;
}

INLINE __u32 current_call(void) { return FIELD(pt_regs, saved_registers(), orig_ax); }

INLINE __u32 flags_of_open_call(void) {
  enum { OPEN = 2 };
  return current_call() == OPEN ? FIELD(pt_regs, saved_registers(), si)
                                : FIELD(pt_regs, saved_registers(), dx);
}

// Those of 32 bits share their numbers with other calls.
INLINE bool may_be_in_other_open_call(void) {
  enum { CREAT = 85, OPENAT2 = 437, OPEN_32 = 5, CREAT_32 = 8, OPENAT_32 = 295, X32_CALL = 1 << 30 };
  __u32 call = current_call();
  return call == CREAT || call == OPENAT2 || call == OPEN_32 || call == CREAT_32 || call == OPENAT_32 ||
         call & X32_CALL;
}

INLINE __u64 exec_arguments(void) {
  enum { EXECVE = 59, EXECVEAT = 322 };
  __u64 registers = saved_registers();
  __u32 call = current_call();
  if (call == EXECVE) return FIELD(pt_regs, registers, si);
  return call == EXECVEAT ? FIELD(pt_regs, registers, dx) : 0;
}

INLINE __u32 prlimit_process(void) {
  enum { PRLIMIT_OF_32_BITS = 340 };
  __u64 registers = saved_registers();
  if (current_call() == PRLIMIT_OF_32_BITS) return FIELD(pt_regs, registers, bx);
  return FIELD(pt_regs, registers, di);
}

#else

INLINE __u32 current_call(void) { return FIELD(pt_regs, saved_registers(), syscallno); }

INLINE bool is_in_open_call(void) {
  enum { OPENAT = 56 };
  return current_call() == OPENAT;
}

INLINE __u32 flags_of_open_call(void) { return FIELD(pt_regs, saved_registers(), regs[2]); }

// Those of 32 bits share their numbers with other calls.
INLINE bool may_be_in_other_open_call(void) {
  enum { OPENAT2 = 437, OPEN_32 = 5, CREAT_32 = 8, OPENAT_32 = 322 };
  __u32 call = current_call();
  return call == OPENAT2 || call == OPEN_32 || call == CREAT_32 || call == OPENAT_32;
}

INLINE __u64 exec_arguments(void) {
  enum { EXECVE = 221, EXECVEAT = 281 };
  __u64 registers = saved_registers();
  int call = FIELD(pt_regs, registers, syscallno);
  if (call == EXECVE) return FIELD(pt_regs, registers, regs[1]);
  return call == EXECVEAT ? FIELD(pt_regs, registers, regs[2]) : 0;
}

INLINE __u32 prlimit_process(void) { return FIELD(pt_regs, saved_registers(), orig_x0); }

#endif
