// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for unix sockets. They judge the peer that the kernel found, never the caller's string.
#pragma once

#include "questions.h"
#include "walk.h"

MAP(socket_marks, BPF_MAP_TYPE_SK_STORAGE, int, struct cordon_socket_mark, 0, BPF_F_NO_PREALLOC);

GLOBAL int locate_abstract(struct request* request) {
  if (!request) return 0;
  __u32* segment = segment_of(request->table);
  if (!segment) return 0;
  struct walk walk = {.table = request->table, .cursor = request->subject.address, .length = request->number};
  walk.state = ((struct cordon_table*)table_at(segment, request->table, 0))->abstract_state;
  step_by_name(&walk);
  return (int)walk.state;
}

// `detail` says whether it leads to Windows.
GLOBAL int judge_peer(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  if (layer_contains(request, index, request->peer_cgroup)) return CORDON_ALLOWED;
  if (request->detail && is_sandbox(request, index)) return CORDON_UNSUPPORTED;
  int located = request->target == CORDON_TARGET_PATH ? locate(request, index, request->subject.address)
                                                      : locate_abstract(request);
  struct cordon_state* state = state_at(request, located);
  if (!state) return failure_of(located);
  // A policy that starts from `open` has no other way to shut a socket.
  if (state->access & CORDON_ADMIN_TABLE && state->read_rule)
    return (int)verdict_of(CORDON_DENIED, state->read_rule);
  if (state->access & CORDON_CONNECT) return CORDON_ALLOWED;
  // Learning lets a missing grant through, but not to a key agent in a denied folder.
  struct cordon_layer* layer = layer_at(request, index);
  bool is_shut = layer && layer->audit == CORDON_LEARNING && state->read_rule;
  return is_shut ? (int)verdict_of(CORDON_DENIED, state->read_rule) : CORDON_NO_GRANT;
}

// WSL's init starts any Windows program that is asked of it there. The name that a socket was bound to stays,
// wherever its file is moved.
GLOBAL int leads_to_windows(__u64 peer) {
  char name[sizeof(CORDON_INTEROP_FOLDER)] = {};
  __u64 address = (__u64)FIELD(unix_sock, peer, addr);
  bpf_probe_read_kernel_str(name, sizeof(name),
                            (void*)(address + OFFSET_OF(unix_address, name) + sizeof(short)));
  return IS_NAMED(name, CORDON_INTEROP_FOLDER);
}

INLINE int reach(struct request* request, const void* peer) {
  request->peer_cgroup = socket_cgroup(peer);
  request->subject.address = (__u64)FIELD(unix_sock, peer, path.dentry);
  request->target = CORDON_TARGET_PATH;
  if (!request->subject.address) {
    // The name follows the address family and a NUL.
    const int prefix = sizeof(short) + 1;
    __u64 address = (__u64)FIELD(unix_sock, peer, addr);
    int length = FIELD(unix_address, address, len);
    request->target = CORDON_TARGET_NAME;
    request->subject.address = address + OFFSET_OF(unix_address, name) + prefix;
    request->number = length > prefix ? length - prefix : 0;
  }
  request->detail = leads_to_windows(address_of(peer));
  return enforce_or_wait(request, judge_peer);
}

// systemd may have made a new control socket, which cordond has yet to mark.
INLINE bool may_be_control(const void* listener) {
  char name[sizeof(CORDON_CONTROL_NAME) + 1] = {};
  bpf_probe_read_kernel_str(name, sizeof(name), FIELD(unix_sock, listener, path.dentry, d_name.name));
  return IS_NAMED(name, CORDON_CONTROL_NAME);
}

SEC("lsm/unix_stream_connect")
int BPF_PROG(unix_stream_connect, struct sock* client, struct sock* listener, struct sock* accepted) {
  struct request request = {.op = CORDON_OP_UNIX, .flags = RECORDS};
  if (!find_layers(&request)) return 0;
  struct cordon_socket_mark* mark = bpf_sk_storage_get(&socket_marks, listener, NULL, 0);
  bool is_control = mark && mark->is_control;
  if (request.sandboxes && (is_control || may_be_control(listener))) {
    // cordond learns from this mark that its caller is confined. A process id could be reused by then.
    struct cordon_layer* innermost = layer_at(&request, request.layer_count - 1);
    mark = bpf_sk_storage_get(&socket_marks, accepted, NULL, BPF_SK_STORAGE_GET_F_CREATE);
    if (!mark || !innermost) return -EACCES;
    mark->caller = innermost->cgroup;
  }
  return is_control ? 0 : reach(&request, listener);
}

// Runs for a datagram socket's connect, and for each of its sends.
SEC("lsm/unix_may_send")
int BPF_PROG(unix_may_send, struct socket* sender, struct socket* receiver) {
  struct request request = {.op = CORDON_OP_UNIX, .flags = RECORDS};
  if (!find_layers(&request)) return 0;
  struct sock* peer = BPF_CORE_READ(receiver, sk);
  struct sock* own = BPF_CORE_READ(sender, sk);
  // A connection that already stands was judged when it was made, or was inherited.
  if (peer && FIELD(unix_sock, own, peer) == peer) return 0;
  return reach(&request, peer);
}
