// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Cgroup programs that tell the sandbox's own servers from the host's.
#pragma once

#include "diversion.bpf.h"
#include "loopback_questions.h"

INLINE bool is_prepared(void) { return true; }

// The innermost may still need a rule to use it.
GLOBAL int is_a_sandboxes_server(struct request* request) {
  if (!request || !request->peer_cgroup) return false;
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && index < request->layer_count; index++) {
    if (layer_contains(request, index, request->peer_cgroup)) return true;
  }
  return false;
}

INLINE int connect_to(struct bpf_sock_addr* context, int family) {
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  bpf_sk_storage_delete(&diversions, context->sk);
  if (!find_layers(&request)) return PASS;
  int outcome = divert(context, &request, family, true);
  if (outcome != NOT_DIVERTED) return outcome;
  if (!cordon_is_loopback(request.endpoint.address)) return PASS;
  if (is_a_sandboxes_server(&request)) keep_in_linux(context, &request.endpoint, family);
  if (request.endpoint.protocol != CORDON_TCP) return PASS;
  // Waiting for one's own server to start is no violation. It must still fail: NAT may lead somewhere.
  request.flags = request.peer_cgroup ? RECORDS : SILENT;
  int* code = bpf_sk_storage_get(&restart_codes, context->sk, NULL, 0);
  int restart = code ? *code : 0;
  if (code) *code = 0;
  int result =
      restart ? enforce_or_consult(&request, judge_receiver, is_prepared) : enforce(&request, judge_receiver);
  if (!result) return PASS;
  if (result == -EINPROGRESS) {
    if (restart == ERESTARTSYS) return fail_with(ERESTARTSYS);
    barrier_var(restart);
    return fail_with(ERESTARTNOINTR);
  }
  return fail_with(request.peer_cgroup ? EACCES : ECONNREFUSED);
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr* context) { return connect_to(context, AF_INET); }

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr* context) { return connect_to(context, AF_INET6); }

INLINE bool has_foreign_listener(struct bpf_sock_addr* context, struct request* request) {
  request->peer_cgroup = listener_cgroup(context, &request->endpoint);
  return request->peer_cgroup && enforce(request, judge_membership);
}

// Sharing a port with a server of the host's would take its clients.
INLINE int bind_shared(struct bpf_sock_addr* context, int family) {
  struct request request = {.op = CORDON_OP_LISTEN, .target = CORDON_TARGET_ENDPOINT};
  read_address(context, &request.endpoint, family);
  struct sock* sock = (struct sock*)address_of(context->sk);
  bool shares =
      BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuseport) ||
      (request.endpoint.protocol == CORDON_UDP && BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuse));
  if (!shares || !request.endpoint.port || !find_layers(&request)) return PASS;
  if (has_foreign_listener(context, &request)) return fail_with(EACCES);
  // [::] is read as [::1] above, and takes IPv4 clients too.
  if (family == AF_INET || cordon_is_ipv4(request.endpoint.address) ||
      !cordon_is_loopback(request.endpoint.address) || LOAD(context->user_ip6[3]) ||
      BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_ipv6only)) {
    return PASS;
  }
  set_ipv4(&request.endpoint, CORDON_NETWORK_ORDER(INADDR_LOOPBACK));
  return has_foreign_listener(context, &request) ? fail_with(EACCES) : PASS;
}

SEC("cgroup/bind4")
int bind4(struct bpf_sock_addr* context) { return bind_shared(context, AF_INET); }

SEC("cgroup/bind6")
int bind6(struct bpf_sock_addr* context) { return bind_shared(context, AF_INET6); }
