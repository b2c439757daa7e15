// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the addresses of two kernel variables for the hooks. /proc/kallsyms hides them under kptr_restrict=2.

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

__u64 rename_lock;
__u64 core_pattern;

#define NOTE(variable) \
  if (!bpf_strncmp(name, sizeof(name), #variable)) variable = symbol->value

SEC("iter/ksym")
int find_symbols(struct bpf_iter__ksym* context) {
  struct kallsym_iter* symbol = context->ksym;
  if (!symbol || symbol->module_name[0]) return 0;
  char name[16] = {};
  bpf_probe_read_kernel_str(name, sizeof(name), symbol->name);
  NOTE(rename_lock);
  NOTE(core_pattern);
  return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
