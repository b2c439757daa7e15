// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Cgroup programs that tell the sandbox's own servers from the host's. LSM hooks cannot look a socket up.
#pragma once

#include "network.bpf.h"

enum { DROP = 0, PASS = 1 };

// The cgroup of the socket that would receive a packet from `source` to `destination`, or 0.
INLINE __u64 receiver_cgroup(void* context, const struct cordon_endpoint* source,
                             const struct cordon_endpoint* destination) {
  struct bpf_sock_tuple tuple = {};
  __u32 size = sizeof(tuple.ipv6);
  if (cordon_is_ipv4(destination->address)) {
    size = sizeof(tuple.ipv4);
    tuple.ipv4.saddr = source->address[3];
    tuple.ipv4.daddr = destination->address[3];
    tuple.ipv4.sport = bpf_htons(source->port);
    tuple.ipv4.dport = bpf_htons(destination->port);
  } else {
    __builtin_memcpy(tuple.ipv6.saddr, source->address, sizeof(source->address));
    __builtin_memcpy(tuple.ipv6.daddr, destination->address, sizeof(destination->address));
    tuple.ipv6.sport = bpf_htons(source->port);
    tuple.ipv6.dport = bpf_htons(destination->port);
  }
  struct bpf_sock* receiver = destination->protocol == CORDON_TCP
                                  ? bpf_sk_lookup_tcp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0)
                                  : bpf_sk_lookup_udp(context, &tuple, size, BPF_F_CURRENT_NETNS, 0);
  if (!receiver) return 0;
  __u64 cgroup = socket_cgroup((void*)address_of(receiver));
  bpf_sk_release(receiver);
  return cgroup;
}

// `cgroup` is the receiver's, and `number` the sender's port.
GLOBAL int judge_receiver(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  if (layer_contains(request, index, request->cgroup)) return CORDON_ALLOWED;
  int verdict = ask_rules(request, &request->endpoint, false);
  return verdict == CORDON_NO_GRANT && is_reply(request, request->number) ? CORDON_ALLOWED : verdict;
}

// Each field is loaded on its own: the verifier accepts no computed pointer into the context.
#define LOAD(field) (*(volatile __u32*)&(field))

INLINE void read_address(struct bpf_sock_addr* context, struct cordon_endpoint* endpoint, int family) {
  if (family == AF_INET) {
    set_ipv4(endpoint, LOAD(context->user_ip4));
  } else {
    endpoint->address[0] = LOAD(context->user_ip6[0]);
    endpoint->address[1] = LOAD(context->user_ip6[1]);
    endpoint->address[2] = LOAD(context->user_ip6[2]);
    endpoint->address[3] = LOAD(context->user_ip6[3]);
  }
  cordon_resolve_unspecified(endpoint->address);
  endpoint->port = bpf_ntohs(LOAD(context->user_port));
  endpoint->protocol = protocol_of(context->protocol);
}

INLINE int fail_with(int error) {
  bpf_set_retval(-error);
  return DROP;
}

INLINE int connect_locally(struct bpf_sock_addr* context, int family) {
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  read_address(context, &request.endpoint, family);
  if (request.endpoint.protocol != CORDON_TCP || !cordon_is_loopback(request.endpoint.address)) return PASS;
  if (!find_layers(&request)) return PASS;
  struct cordon_endpoint anyone = {};
  request.cgroup = receiver_cgroup(context, &anyone, &request.endpoint);
  // Waiting for one's own server to start is no violation. It must still fail: NAT may lead somewhere.
  if (!request.cgroup) request.flags = SILENT;
  if (!enforce(&request, judge_receiver)) return PASS;
  return fail_with(request.cgroup ? EACCES : ECONNREFUSED);
}

SEC("cgroup/connect4")
int connect4(struct bpf_sock_addr* context) { return connect_locally(context, AF_INET); }

SEC("cgroup/connect6")
int connect6(struct bpf_sock_addr* context) { return connect_locally(context, AF_INET6); }

// Sharing a port with a server of the host's would take its clients.
INLINE int bind_shared(struct bpf_sock_addr* context, int family) {
  struct request request = {.op = CORDON_OP_LISTEN, .target = CORDON_TARGET_ENDPOINT};
  read_address(context, &request.endpoint, family);
  struct sock* sock = (struct sock*)address_of(context->sk);
  bool shares =
      BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuseport) ||
      (request.endpoint.protocol == CORDON_UDP && BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_reuse));
  if (!shares || !request.endpoint.port || !find_layers(&request)) return PASS;
  struct cordon_endpoint anyone = {};
  request.cgroup = receiver_cgroup(context, &anyone, &request.endpoint);
  if (request.cgroup && enforce(&request, judge_membership)) return fail_with(EACCES);
  // [::] is read as [::1] above, and takes IPv4 clients too.
  if (family == AF_INET || cordon_is_ipv4(request.endpoint.address) ||
      !cordon_is_loopback(request.endpoint.address) || LOAD(context->user_ip6[3]) ||
      BPF_CORE_READ_BITFIELD_PROBED(sock, __sk_common.skc_ipv6only)) {
    return PASS;
  }
  set_ipv4(&request.endpoint, CORDON_NETWORK_ORDER(0x7f000001U));
  request.cgroup = receiver_cgroup(context, &anyone, &request.endpoint);
  return request.cgroup && enforce(&request, judge_membership) ? fail_with(EACCES) : PASS;
}

SEC("cgroup/bind4")
int bind4(struct bpf_sock_addr* context) { return bind_shared(context, AF_INET); }

SEC("cgroup/bind6")
int bind6(struct bpf_sock_addr* context) { return bind_shared(context, AF_INET6); }
