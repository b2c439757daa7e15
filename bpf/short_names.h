// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One step of the automaton, as in walk.h, for a name of exact case that fits on the stack.
#pragma once

#include "walk.h"

enum { SHORT_NAME_BYTES = 48 };

struct short_name {
  __u8 bytes[SHORT_NAME_BYTES];
};

// The outcome of the matcher that starts at `node`.
GLOBAL int match_short_name(struct cordon_segment* segment, struct short_name* name, __u64 length,
                            __u32 cells, __u32 node) {
  if (!segment || !name || length > SHORT_NAME_BYTES) return -1;
  __u32* row = table_at(segment->words, cells, node);
#pragma nounroll
  for (__u64 position = 0; position < length; position++) {
    __u64 symbol = CORDON_SYMBOL_BYTE + name->bytes[position];
    __u64 cell = row[symbol];
    if ((cell & CORDON_SYMBOL_MASK) != symbol) {
      cell = row[CORDON_SYMBOL_OTHER];
      if ((cell & CORDON_SYMBOL_MASK) != CORDON_SYMBOL_OTHER) return 0;
    }
    row = table_at(segment->words, cells, cell >> CORDON_SYMBOL_BITS);
  }
  return (int)(own_cell(row[CORDON_SYMBOL_END], CORDON_SYMBOL_END) >> CORDON_SYMBOL_BITS);
}

// The state that the name at `text` leads to from `from`, or 0.
INLINE __u32 step_by_short_name(struct cordon_segment* segment, __u32 table, __u32 from, __u64 text,
                                __u64 length) {
  struct short_name name = {};
  // Linux 6.1 loses the bounds of a number that goes to the stack and back.
  __u64 size = length;
  barrier_var(size);
  if (size > SHORT_NAME_BYTES || bpf_probe_read_kernel(name.bytes, size, (void*)text)) return 0;
  __u32 cells = table + ((struct cordon_table*)table_at(segment->words, table, 0))->cells;
#pragma nounroll
  for (int round = 0; round < CORDON_MATCH_ROUNDS && from; round++) {
    struct cordon_state* state = table_at(segment->words, table, from);
    __u32 root = state->matcher[0];
    int outcome = root ? match_short_name(segment, &name, length, cells, root) : 0;
    if (outcome < 0) return 0;
    from = state->fallback;
    if (!outcome && from) continue;
    from = *(__u32*)table_at(segment->words, table, state->targets[0] + outcome);
    if (!(from & CORDON_MATCH_AGAIN)) return from;
    from &= ~CORDON_MATCH_AGAIN;
  }
  return 0;
}
