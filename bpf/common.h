// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The maps, and the request that every hook fills in.
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "constants.h"
#include "layout.h"

// A global function is verified once, with its arguments unknown. Loop state must live behind such an
// argument: 6.1 checks a bpf_loop callback for its first round only, and would hard-wire its branches.
#define GLOBAL __noinline
// Its locals then take no room in the frames of deeper calls. Unlike a GLOBAL one, it takes the kernel's
// pointers.
#define APART static __noinline
#define INLINE static __always_inline

// Global functions take no kernel pointers on 6.1, so objects travel as addresses and are read by probe.
// The address is evaluated first, or CO-RE would look for Cordon's own types in the kernel.
#define FIELD(type, address, ...)                 \
  ({                                              \
    struct type* typed = (struct type*)(address); \
    BPF_CORE_READ(typed, __VA_ARGS__);            \
  })
#define OFFSET_OF(type, field) bpf_core_field_offset(((struct type*)0)->field)

#define MAP(name, map_type, key_type, value_type, entries, flags) \
  struct {                                                        \
    __uint(type, map_type);                                       \
    __type(key, key_type);                                        \
    __type(value, value_type);                                    \
    __uint(max_entries, entries);                                 \
    __uint(map_flags, flags);                                     \
  } name SEC(".maps")

MAP(slots, BPF_MAP_TYPE_HASH, __u64, __u32, CORDON_MAX_SANDBOXES, 0);
MAP(layers, BPF_MAP_TYPE_ARRAY, __u32, struct cordon_layer, CORDON_MAX_SANDBOXES, BPF_F_MMAPABLE);
MAP(coverage, BPF_MAP_TYPE_ARRAY, __u32, struct cordon_coverage, 1, BPF_F_MMAPABLE);
MAP(oversight, BPF_MAP_TYPE_ARRAY, __u32, __u32, 1, 0);
MAP(machine, BPF_MAP_TYPE_ARRAY, __u32, struct cordon_machine, 1, 0);
MAP(filesystems, BPF_MAP_TYPE_HASH, __u32, struct cordon_filesystem, 65536, BPF_F_NO_PREALLOC);

// Tables share a few large segments, because each map-in-map update waits for an RCU grace period.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
  __uint(max_entries, CORDON_MAX_SEGMENTS);
  __type(key, __u32);
  __array(
      values, struct {
        __uint(type, BPF_MAP_TYPE_ARRAY);
        __uint(max_entries, 1);
        __uint(key_size, sizeof(__u32));
        __uint(value_size, sizeof(struct cordon_segment));
        __uint(map_flags, BPF_F_MMAPABLE);
      });
} segments SEC(".maps");

// The masks have one bit for each layer of the request.
struct object {
  __u64 address;  // a dentry, or an endpoint's admission, unless the hook says otherwise
  __u16 mode;
  __u16 own;
  __u16 folder_own;
  __u16 inherited_read;
  __u16 inherited_write;
};

struct stamped_folder {
  __u64 dentry;
  __u64 stamp;
};

enum request_flag {
  WANTS_READ = 1 << 0,
  WANTS_WRITE = 1 << 1,
  CHANGES_METADATA = 1 << 2,
  EXCHANGES = 1 << 3,
  NO_PROCESS = 1 << 4,  // the current task has nothing to do with it
  BACKSTOP = 1 << 5,    // an earlier hook has already reported for auditing layers
  SILENT = 1 << 6,      // refused, but no violation
  STAYS_HERE = 1 << 7,  // the packet is for this machine
  DEFERRED = 1 << 8,    // the LSM hook leaves it to the cgroup programs
  FOR_CLIENT = 1 << 9,  // a gateway speaks, for `client_task`
  LEAVES = 1 << 10,     // the packet is for another machine
  RECORDS = 1 << 11,    // this hook has the last word, and so tells the layers that record its operation
  WAITS = 1 << 12,      // for the launcher's finding on a file
  ADOPTS = 1 << 13,     // the subject becomes own, if no layer objects
  OBJECTED = 1 << 14,   // one has, if only in a report
  UNOWNED = 1 << 15,    // the new folder does not become own
  OPENS = 1 << 16,
  UNLISTED = 1 << 17,       // the folder may be opened, and its listing is still to be judged
  INSTALLS_COPY = 1 << 18,  // a vetted one
  BY_NAME = 1 << 19,        // the subject is a folder, and the file in it has `name`, of `number` bytes
  CHANGES_OWNER = 1 << 20,
};

// Where letter case may or may not be ignored, a layer judges twice, and must allow both readings.
enum case_pass { ONLY_PASS, EXACT_PASS, FOLDED_PASS };

struct request {
  struct object subject;
  union {
    struct object destination;
    struct cordon_endpoint endpoint;
    struct stamped_folder top;
    struct {
      __u64 unused;  // a destination's address
      __u64 number;
    } link;
  };
  union {
    __u64 peer_cgroup;  // of the other party
    __u64 client_task;  // for which a gateway speaks
    __u64 arguments;    // of a program that is starting
    __u64 approver;     // of a vetted copy
    __u64 name;         // for BY_NAME
  };
  __u32 number;
  __u32 detail;
  __u32 table;    // of the layer being judged
  __u32 network;  // a socket's namespace
  __u32 flags;
  __u8 op;
  __u8 target;
  __u8 case_pass;
  __u8 layer_count;
  __u16 sandboxes;  // which layers are sandboxes or gateways; if any is, so is the last
  __u16 recorders;  // which want to hear that it was allowed
  union {
    __u16 slot[CORDON_MAX_LAYERS];  // outermost first
    __u64 first_slots;
  };
};

INLINE struct cordon_machine* this_machine(void) {
  __u32 key = 0;
  return bpf_map_lookup_elem(&machine, &key);
}

INLINE struct cordon_layer* layer_at(const struct request* request, __u32 index) {
  __u64 checked = index;
  barrier_var(checked);
  if (checked >= CORDON_MAX_LAYERS) return NULL;
  __u32 slot = request->slot[checked];
  return bpf_map_lookup_elem(&layers, &slot);
}

INLINE bool is_sandbox(const struct request* request, __u32 index) { return request->sandboxes >> index & 1; }

INLINE struct cordon_layer* layer_of(__u64 cgroup_id) {
  __u32* slot = bpf_map_lookup_elem(&slots, &cgroup_id);
  return slot ? bpf_map_lookup_elem(&layers, slot) : NULL;
}

// The sandbox for which a layer stands: the one that a gateway serves, or else itself.
INLINE __u64 sandbox_of(const struct cordon_layer* layer) {
  return layer->served ? layer->served : layer->cgroup;
}

INLINE __u64 name_in_events(const struct cordon_layer* layer) {
  return layer->id ? layer->id : sandbox_of(layer);
}

// Whose events a layer's verdicts become. A guardrail has its sandbox's cgroup.
INLINE __u64 audience_of(const struct cordon_layer* layer) {
  return layer->kind == CORDON_ATTACHMENT ? layer->id : sandbox_of(layer);
}

INLINE __u32* segment_of(__u32 table) {
  __u32 key = table >> CORDON_SEGMENT_SHIFT;
  void* segment = bpf_map_lookup_elem(&segments, &key);
  key = 0;
  return segment ? bpf_map_lookup_elem(segment, &key) : NULL;
}

INLINE void* table_at(__u32* segment, __u32 table, __u32 offset) {
  return segment + ((table + offset) & (CORDON_SEGMENT_WORDS - 1));
}

// Hides a pointer from the verifier. It can then go to a global function, or be tested for NULL: newer
// verifiers take a hook's arguments for never NULL, and remove such a test. It takes the result of a
// byte swap for a plain number.
INLINE __u64 address_of(const void* pointer) {
  __u64 address = (__u64)pointer;
  asm volatile("%0 = be64 %0; %0 = be64 %0" : "+r"(address));
  return address;
}

// Some verifiers take d_inode for never NULL, and remove the first test.
INLINE bool exists(const struct inode* inode) { return inode && address_of(inode); }

#define STIRRING 0x9e3779b97f4a7c15ULL

// A step of a hash. It loses nothing, so two values that differ still differ after it.
INLINE __u64 stir(__u64 value) {
  value *= STIRRING;
  return value ^ value >> 32;
}

#define WORDS(type) (sizeof(struct type) / sizeof(__u32))

INLINE __u32 verdict_of(enum cordon_reason reason, __u32 rule) { return reason | rule << CORDON_RULE_SHIFT; }
INLINE bool refuses(__u32 verdict) { return (verdict & CORDON_REASON_MASK) > CORDON_RECORDED; }

// Of two verdicts, the one that holds when auditing, else the one that refuses, else the one to report.
INLINE int graver(int first, int second) {
  if (CORDON_IS_FIXED(second & CORDON_REASON_MASK)) return second;
  // Learning lets all else through, and not a denial.
  bool is_lighter =
      (first & CORDON_REASON_MASK) != CORDON_DENIED && !CORDON_IS_FIXED(first & CORDON_REASON_MASK);
  if (is_lighter && (second & CORDON_REASON_MASK) == CORDON_DENIED) return second;
  return refuses(first) || !second ? first : second;
}

INLINE bool starts_with(const char* text, const char* expected, __u32 size) {
  for (__u32 position = 0; position < size; position++) {
    if (text[position] != expected[position]) return false;
  }
  return true;
}
#define STARTS_WITH(text, literal) starts_with(text, literal, sizeof(literal) - 1)
#define IS_NAMED(text, literal) starts_with(text, literal, sizeof(literal))
