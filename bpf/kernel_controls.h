// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Writing to these filesystems would move a process out of its cgroup, undo the enforcer, or reconfigure
// the kernel. The hooks know each by its magic number, and `cordon why` by its name.
#pragma once

#include <linux/magic.h>

#define CORDON_KERNEL_CONTROLS(EACH)    \
  EACH(CGROUP_SUPER_MAGIC, "cgroup")    \
  EACH(CGROUP2_SUPER_MAGIC, "cgroup2")  \
  EACH(BPF_FS_MAGIC, "bpf")             \
  EACH(PROC_SUPER_MAGIC, "proc")        \
  EACH(SYSFS_MAGIC, "sysfs")            \
  EACH(SECURITYFS_MAGIC, "securityfs")  \
  EACH(AAFS_MAGIC, "apparmorfs")        \
  EACH(SELINUX_MAGIC, "selinuxfs")      \
  EACH(SMACK_MAGIC, "smackfs")          \
  EACH(DEBUGFS_MAGIC, "debugfs")        \
  EACH(TRACEFS_MAGIC, "tracefs")        \
  EACH(BINFMTFS_MAGIC, "binfmt_misc")   \
  EACH(EFIVARFS_MAGIC, "efivarfs")      \
  EACH(PSTOREFS_MAGIC, "pstore")        \
  EACH(RDTGROUP_SUPER_MAGIC, "resctrl") \
  EACH(0x62656570, "configfs")          \
  EACH(0x65735543, "fusectl")           \
  EACH(0x6e667364, "nfsd")
