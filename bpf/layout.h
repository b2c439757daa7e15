// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Everything that the BPF programs and userspace both read. A change that gives a new meaning to what an
// earlier cordond left in the maps needs a new layout version. New bits, maps and last members of enums do
// not.
#pragma once

#include "vocabulary.h"

enum {
  CORDON_LAYOUT_VERSION = 7,
  CORDON_MAX_SANDBOXES = 4096,
  CORDON_MAX_NESTING = 6,
  CORDON_MAX_GUARDRAILS = 6,
  CORDON_MAX_ATTACHMENTS = 4,  // over one process
  CORDON_MAX_LAYERS = CORDON_MAX_NESTING + CORDON_MAX_GUARDRAILS + CORDON_MAX_ATTACHMENTS,
  CORDON_USER_SHARES = 16,
  CORDON_KNOWN_CGROUPS = 2048,
  CORDON_MAX_CGROUP_LEVELS = 32,
  CORDON_MAX_PATH_DEPTH = 512,
  CORDON_MAX_OWN_MOUNTS = 1024,
  CORDON_MATCH_ROUNDS = 4,
  CORDON_MAX_SEGMENTS = 64,
  CORDON_SEGMENT_SHIFT = 21,
  CORDON_SEGMENT_WORDS = 1 << CORDON_SEGMENT_SHIFT,
  CORDON_RING_BYTES = 4 << 20,
  // socket(AF_UNIX, SOCK_STREAM, CORDON_PROBE_PROTOCOL + slot) fails with EACCES only inside that slot.
  CORDON_PROBE_PROTOCOL = 0x434f0000,
};

#define CORDON_ANCHOR_NAME "cordon-anchor"
#define CORDON_CONTROL_NAME "control"
// Reading this extended attribute fails with EEXIST if the file is some sandbox's own.
#define CORDON_OWN_ATTRIBUTE "security.own"

// ---- Policy tables. A table is a run of 32-bit words; its offsets count words from its start. ----

struct cordon_segment {
  // The tail lets the verifier accept a whole record, or a matcher's row, at any masked offset.
  __u32 words[CORDON_SEGMENT_WORDS + 512];
};

struct cordon_span {
  __u32 offset;
  __u32 count;
};

struct cordon_table {
  __u32 states;          // how many follow this header
  __u32 cells;           // the name matchers
  __u32 abstract_state;  // abstract socket names are one step from here
  __u32 proc_state;      // root of a proc that the sandbox mounted
  __u32 private_state;   // anything on a filesystem that only the sandbox has
  __u32 shared_state;    // message queues
  struct cordon_span filesystems;
  struct cordon_span moves;  // a count x count matrix of enum cordon_move, one word each
  struct cordon_span addresses;
  struct cordon_span inherited;
  __u32 revision;   // of the policy; odd and even ones take turns
  __u32 recorded;   // a bit for each operation that is reported when allowed, whatever its target
  __u32 serial[2];  // random, and new each time that a table is stored
};

enum cordon_access {
  CORDON_READ = 1 << 0,
  CORDON_READ_OWN = 1 << 1,
  CORDON_WRITE = 1 << 2,
  CORDON_SCRATCH = 1 << 3,
  CORDON_PROTECTED = 1 << 4,
  CORDON_READ_DEVICE = 1 << 5,
  CORDON_WRITE_DEVICE = 1 << 6,
  CORDON_CONNECT = 1 << 7,
  CORDON_NO_EXEC = 1 << 8,
  CORDON_SEALED = 1 << 9,         // never writable, even when auditing
  CORDON_ABOVE_SEALED = 1 << 10,  // a sealed path lies beneath
  CORDON_GUARDS_LINK = 1 << 11,   // a symlink here would redirect protected names
  CORDON_GUARDS_FILE = 1 << 12,   // and so would a plain file, as `.git` does
  CORDON_PLACED = 1 << 13,        // some mount of the user's shows this path
  CORDON_DISPOSABLE = 1 << 14,    // removed after a run, whatever it holds
  CORDON_PROTECTS_OWN = 1 << 15,  // ownership is no exception to protection
  CORDON_RECORDS_READ = 1 << 16,
  CORDON_RECORDS_WRITE = 1 << 17,
  CORDON_ABOVE_RECORDED = 1 << 18,
  CORDON_ADMIN_TABLE = 1 << 19,  // an administrator's table, which leaves the kernel's controls alone
  // Reading, and changing, need the file to be own or cleared by the launcher.
  CORDON_SECRET_READ = 1 << 20,
  CORDON_SECRET_CHANGE = 1 << 21,
  CORDON_SECRET_BY_NAME = 1 << 22,  // harmless-looking content does not clear it
  CORDON_ABSENT = 1 << 23,          // a refused read finds no such file
  CORDON_ABOVE_DENIAL = 1 << 24,    // one that spells this folder out
  CORDON_ABOVE_WRITE = 1 << 25,     // a granted path lies beneath, so this folder may be made
  CORDON_FRESH = 1 << 26,           // what is made here counts as made in an own folder
  CORDON_GUARDS_FOLDER = 1 << 27,   // a folder of this name, as `.claude`, is part of the one around it
  CORDON_GUARDS_HARD_LINKS = 1 << 28,
  CORDON_ABOVE_GRANT = 1 << 29,  // a granted path lies beneath, so this folder may be opened
};

// What one path may do, and where each name in it leads. The arrays are indexed by "folder ignores case".
struct cordon_state {
  __u32 access;
  __u16 read_rule;  // 1-based numbers of the denials in force
  __u16 write_rule;
  __u16 exec_rule;
  __u16 secret_rule;
  __u32 move_class;
  __u32 matcher[2];
  __u32 targets[2];  // next states, indexed by the matcher's outcome
  __u32 fallback;    // if set, outcome 0 means: match the name again from this state
};

// Added to a target that the same name must be matched from again.
enum { CORDON_MATCH_AGAIN = 1 << 30 };

// A matcher is a byte automaton in row displacement form. The cell at node + symbol belongs to the node if
// its low bits hold that symbol; the high bits are the next node, or the outcome. Node 0 gives outcome 0.
enum cordon_symbol {
  CORDON_SYMBOL_END,
  CORDON_SYMBOL_OTHER,
  CORDON_SYMBOL_BYTE,
  CORDON_SYMBOL_COUNT = CORDON_SYMBOL_BYTE + 256,
  CORDON_SYMBOL_BITS = 9,
  CORDON_SYMBOL_MASK = (1 << CORDON_SYMBOL_BITS) - 1,
};

enum cordon_move { CORDON_MOVE_NEVER, CORDON_MOVE_INTO_OWN, CORDON_MOVE_FREELY };

// Whether a whole filesystem ignores letter case. Behind FUSE or a network, only the server knows.
enum cordon_case { CORDON_CASE_KEPT, CORDON_CASE_IGNORED, CORDON_CASE_UNKNOWN };

// A table that does not start NFS's paths with their source has the plain serial, and so places nothing
// there.
#define CORDON_NFS_SERIAL(serial) (~(serial))

// Sorted by device.
struct cordon_placement {
  __u32 device;
  __u32 serial;
  __u32 state;
  __u32 letter_case;
};

struct cordon_inherited {
  __u32 token[2];
  __u32 access;  // CORDON_READ, CORDON_WRITE
};

// ---- Host names ----

struct cordon_admission_key {
  __u64 sandbox;
  __be32 address[4];
};

// A class means something only under one revision of the policy. 0 is none.
struct cordon_classes {
  __u64 bits[CORDON_NAME_CLASSES / 64];
  __u64 revision;
};

struct cordon_admission {
  struct cordon_classes classes[2];  // by the revision's last bit, so that the next is ready before its table
  char name[CORDON_NAME_BYTES];      // the last that gave this address
  __be32 next[4];                    // the sandbox's next newer admission
};

// A gateway calls the hooks by these socket options, so it needs neither bpf() nor a running cordond.
enum { CORDON_SOL_GATEWAY = 0x434f };
enum cordon_gateway_call {
  CORDON_SET_ADMISSION = 1,
  CORDON_SET_REFUSAL,
  CORDON_GET_ORIGIN,
  CORDON_GET_LISTENER,
  CORDON_SET_REQUEST
};

struct cordon_admission_call {
  __be32 address[4];
  struct cordon_admission admission;
};

struct cordon_refusal_call {
  struct cordon_endpoint client;
  struct cordon_endpoint target;
  __u32 verdict;
  __u16 op;
  __u16 is_routine;
  __u64 guardrail;  // its id, if one refused
  struct cordon_admission about;
};

enum { CORDON_REQUEST_BYTES = 2048, CORDON_MAX_HELD_REQUESTS = 512 };

// Reports an HTTP request. With a fingerprint it asks about it instead: the call then succeeds while the
// request is to wait, and fails with EALREADY once it is allowed this one time.
struct cordon_request_call {
  struct cordon_refusal_call refusal;
  __u64 fingerprint;
  __u32 place;                      // among those that the gateway holds
  char text[CORDON_REQUEST_BYTES];  // "METHOD HOST/PATH"
};

// Where the client of an accepted connection meant to go.
struct cordon_origin_call {
  struct cordon_endpoint destination;
  __u32 is_nested;  // the client is in a sandbox within the one served
  char name[CORDON_NAME_BYTES];
};

// ---- The machine ----

// What cordond has found out about its surroundings.
struct cordon_machine {
  __u32 pid_namespace;  // cordond's own, in which the hooks number processes
  // WSL's mirrored networking sends 127.0.0.1 to Windows by this device, in this network namespace.
  __u32 mirror_device;
  __u32 mirror_network;
  __u32 guards_truncation;  // so that the next build attaches those hooks too
};

#define CORDON_MIRROR_DEVICE "loopback0"
#define CORDON_INTEROP_FOLDER "/run/WSL/"
// Mirrored networking leaves these in Linux: 127.67.79.1 and 127.67.79.2.
enum { CORDON_UNMIRRORED_GATEWAY = 0x7f434f01, CORDON_UNMIRRORED_CLIENT };

// ---- Sandboxes and their marks ----

// Whether guardrails and attachments hold. Root can lift them with no help from cordond.
enum cordon_admin_switch { CORDON_AS_BOOTED, CORDON_RELEASED, CORDON_RESUMED };

// CORDON_MOVES_MARK, plus the number of folders above a sandbox's denials that have been renamed from
// outside. Past CORDON_MAX_MOVES they are not listed, and every folder counts as moved.
enum cordon_moves { CORDON_MOVES_MARK = 0x4d4f5600, CORDON_MOVES_MASK = 0xff, CORDON_MAX_MOVES = 64 };
#define CORDON_MOVES_OF(moves) \
  (((moves) & ~CORDON_MOVES_MASK) == CORDON_MOVES_MARK ? (moves)&CORDON_MOVES_MASK : 0)

struct cordon_moved_folder {
  __u64 sandbox;
  __u64 inode;
  __u32 device;
  __u32 generation;
};

// One policy over one cgroup. `table` changes in a single store, so a hook sees the old policy or the new.
struct cordon_layer {
  __u64 cgroup;
  __u32 table;  // segment << CORDON_SEGMENT_SHIFT | word
  __u32 table_words;
  __u32 owner;  // the tag shared by sandboxes of one user in one folder; its top bit is clear
  __u32 audit;  // enum cordon_mode
  union {
    __u64 job;  // the launcher's process group, in which the command starts
    // Of a container and its guardrails. A job leaves the second 0.
    struct {
      __u32 user_namespace;
      __u32 pid_namespace;
    } container;
  };
  __u32 kind;   // enum cordon_kind
  __u32 next;   // one more than the slot of the next layer that hangs from the same cgroup, or 0
  __u32 level;  // of the cgroup, which the hooks fill in
  // For a guardrail or an attachment: a bit for each operation that it judges, or at least records.
  union {
    __u32 judged;
    __u32 user;  // of a sandbox: one more than its user's id, or 0 if that is not known
  };
  __u32 heard;
  __u32 moves;  // enum cordon_moves, or anything else for none
  __u64 id;     // stands in events for a guardrail or an attachment; unlike a cgroup's, its top bit is set
  __u64 unread[CORDON_USER_SHARES];  // an attachment's bytes in the ring, by user id
  __u64 happened;
  __u64 lost;
  __u64 bytes_sent;
  __u64 own_mounts;
  // cordond keeps its own counts here, so that a restart goes on from them.
  __u64 bytes_read;
  __u64 lost_reported;
  __u64 sequence;
  __u64 refused;
  __u64 limits_reported[4];
  __u64 last_revision;  // that was tried, since a number must never mean two policies
  // A gateway is a layer of its own, beside the sandbox that it serves. Each has the other's cgroup. An
  // attachment goes by its id instead, which `slots` then holds too.
  __u64 gateway;
  __u64 served;
  __u16 gateway_ports[2][2];  // by "is UDP" and "is IPv6"
  __u64 admissions;
  __be32 oldest_admission[4];
  __be32 newest_admission[4];
};

// The hooks' note of a cgroup's layers. It needs no lock: a torn one fails its checksum.
struct cordon_known_cgroup {
  __u64 slots;
  __u64 checksum;
};

struct cordon_coverage {
  __u64 epoch;  // random, and new after each change to `slots` or to a layer's `next`, which voids all notes
  struct cordon_known_cgroup known[CORDON_KNOWN_CGROUPS];
};

// One tag for each sandbox that covered an object's creator.
struct cordon_lineage {
  __u32 tags[CORDON_MAX_NESTING];
};

struct cordon_inode_mark {
  struct cordon_lineage creator;
  __u32 token[2];  // set by cordond on inherited descriptors
};

// Dropped at unmount: the serial tells a filesystem from a later one with the same device number.
struct cordon_filesystem {
  __u32 serial;
  __u32 charged_slot;
  struct cordon_lineage mounter;
};

struct cordon_socket_mark {
  __u64 is_control;
  __u64 caller;  // on an accepted control connection: the cgroup of the caller's innermost sandbox
};

// ---- Secrets ----

// One version of a file that may hold a secret, for one sandbox or one owner.
struct cordon_suspect {
  __u64 inode;
  __u64 changed_ns;
  __u64 size;
  __u32 device;
  __u32 generation;
  __u32 uid;
  __u32 tag;
  __u64 is_secret_by_name;
};

// In place of `is_secret_by_name`: the suspect is a folder, and the launcher is to look a name up in it.
// `size` is then the inode number of a symlink with that name, if its target is meant.
enum cordon_lookup { CORDON_LOOK_UP = 2, CORDON_LOOK_UP_AND_KEEP };

enum cordon_finding { CORDON_UNASKED, CORDON_ASKED, CORDON_CLEARED, CORDON_WITHHELD, CORDON_REPLACED };

struct cordon_screening {
  __u64 finding;
  __u64 deadline_ns;
};

#define CORDON_RUN_TAG(cgroup) ((__u32)(cgroup) | 1U << 31)

// ---- Questions ----

enum cordon_wait_state { CORDON_WAITING, CORDON_TURNED_DOWN, CORDON_ALLOWED_ONCE };

// A thread whose call waits. An answer serves one call with this fingerprint, before the deadline.
struct cordon_wait {
  __u64 call;
  __u64 deadline_ns;
  __u64 told_ns;
  __u64 state;
  // Which judges a call that is allowed once, XORed with `call`: the entry may become another's while it is
  // read.
  __u64 table;
};

// How far a rename that would replace a protected file has come.
enum cordon_change {
  CORDON_CHANGE_NONE,
  CORDON_CHANGE_UNVETTED,
  CORDON_CHANGE_COPIED,
  CORDON_CHANGE_APPROVED
};

// Follows the texts of an event whose decision is to ask.
struct cordon_waiter {
  __u64 call;
  __u32 thread;
  __u16 mode;    // of the target
  __u16 change;  // if there is one, the rest is set
  struct cordon_suspect file;
  __u64 folder;  // the destination's inode number
  __u64 place;
};

struct cordon_vetted {
  __u64 place;     // where it is to go
  __u64 approver;  // a sandbox's cgroup, or 0 while a question is open
  __u64 maker;     // the launcher's process id
};

// ---- Events ----

// A verdict is a reason, a rule number above it, whether a rename's or link's new name is to blame, and the
// last bits of the revision in which the rule has that number.
enum {
  CORDON_REASON_MASK = 0x7f,
  CORDON_LOOKS_ABSENT = 1 << 7,
  CORDON_RULE_SHIFT = 8,
  CORDON_BLAMES_DESTINATION = 1 << 24,
  CORDON_REVISION_SHIFT = 25,
  CORDON_REVISION_MASK = 7,
};

// Paths are names within the filesystem, last name first, each ended by NUL. So are the arguments, in order.
enum cordon_text { CORDON_TEXT_TARGET, CORDON_TEXT_DESTINATION, CORDON_TEXT_EXE, CORDON_TEXT_ARGV };
enum { CORDON_TEXT_COUNT = 4, CORDON_TEXT_BYTES = 4096 };
enum cordon_target {
  CORDON_TARGET_NUMBER,
  CORDON_TARGET_PATH,
  CORDON_TARGET_NAME,
  CORDON_TARGET_ENDPOINT,
  CORDON_TARGET_SUSPECT,  // no event, but a path for the launcher to screen; a cordon_suspect is its
                          // arguments
};

enum cordon_name_detail { CORDON_NAME_IS_BARRED = 1, CORDON_NAME_IS_ROUTINE = 2 };

// Followed by the texts, back to back. Beside an endpoint, the target's text is its host name.
struct cordon_event {
  __u64 boot_time_ns;
  __u64 sandbox;
  __u64 layer;
  __u32 verdict;
  __u32 pid;
  __u32 ppid;
  __u32 uid;
  __u32 device;
  __u32 exe_device;
  __u32 number;  // the other process, the ioctl, the IPC id, the namespace, the socket family, or the
                 // device of a started program's parent, whose path is the destination
  __u32 detail;  // the signal, the socket's type << 16 | protocol, or enum cordon_name_detail
  struct cordon_endpoint endpoint;
  __u16 length[CORDON_TEXT_COUNT];
  __u8 op;
  __u8 decision;
  __u8 target;
  __u8 truncated;  // a bit for each text
  __u8 is_confined;
};

#ifdef __cplusplus
template <typename Record>
inline constexpr __SIZE_TYPE__ kWordsIn = sizeof(Record) / sizeof(__u32);

static_assert(sizeof(cordon_table) == 72 && sizeof(cordon_state) == 36);
static_assert(sizeof(cordon_layer) == 360 && sizeof(cordon_inode_mark) == 32 && sizeof(cordon_event) == 96);
#endif
