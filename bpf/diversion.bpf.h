// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Cgroup programs that send a socket to its sandbox's gateway, and hide that from its owner.
#pragma once

#include "mirror.h"

struct diversion {
  __u64 gateway;  // its cgroup
  __u64 sandbox;  // the innermost one around the client
  struct cordon_endpoint original;
  __u32 pid;
  __u16 gateway_port;
};

MAP(diversions, BPF_MAP_TYPE_SK_STORAGE, int, struct diversion, 0, BPF_F_NO_PREALLOC);

INLINE struct cordon_endpoint gateway_for(const struct cordon_endpoint* endpoint, __u16 port, __u32 ipv4) {
  struct cordon_endpoint loopback = {{0, 0, 0, CORDON_NETWORK_ORDER(1U)}, port, endpoint->protocol};
  if (cordon_is_ipv4(endpoint->address)) set_ipv4(&loopback, CORDON_NETWORK_ORDER(ipv4));
  return loopback;
}

// The socket's diversion, if `peer` is where that led.
INLINE struct diversion* diversion_to(struct bpf_sock* socket, const struct cordon_endpoint* peer) {
  if (!cordon_is_loopback(peer->address)) return NULL;
  struct diversion* diversion = bpf_sk_storage_get(&diversions, socket, NULL, 0);
  return diversion && diversion->gateway_port == peer->port ? diversion : NULL;
}

#define STORE(field, value) (*(volatile __u32*)&(field) = (value))

INLINE void write_address(struct bpf_sock_addr* context, const struct cordon_endpoint* endpoint, int family) {
  if (family == AF_INET) {
    STORE(context->user_ip4, endpoint->address[3]);
  } else {
    STORE(context->user_ip6[0], endpoint->address[0]);
    STORE(context->user_ip6[1], endpoint->address[1]);
    STORE(context->user_ip6[2], endpoint->address[2]);
    STORE(context->user_ip6[3], endpoint->address[3]);
  }
  STORE(context->user_port, bpf_htons(endpoint->port));
}

// `number` counts the layers up to the diverting one. Those around it judge the gateway's own connection,
// but other attachments on its very cgroup do not cover that.
GLOBAL int judge_inner_layers(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  if (index >= request->number) return judge_receiver(request, index);
  struct cordon_layer* layer = layer_at(request, index);
  struct cordon_layer* diverting = layer_at(request, request->number - 1);
  if (!layer || !diverting) return CORDON_UNDECIDED;
  bool is_beside =
      index + 1 != request->number && layer->kind == CORDON_ATTACHMENT && layer->cgroup == diverting->cgroup;
  return is_beside ? judge_receiver(request, index) : CORDON_ALLOWED;
}

enum { NOT_DIVERTED = -1 };

// Gives the program's result, or NOT_DIVERTED. Leaves the address in the request, and in `cgroup` whoever
// listens there on loopback.
INLINE int divert(struct bpf_sock_addr* context, struct request* request, int family, bool connects) {
  read_address(context, &request->endpoint, family);
  if (cordon_is_loopback(request->endpoint.address)) {
    request->peer_cgroup = listener_cgroup(context, &request->endpoint);
  }
  __u32 count = diverting_layer(request, request->peer_cgroup);
  struct cordon_layer* served = layer_at(request, count - 1);
  struct cordon_layer* innermost = layer_at(request, request->layer_count - 1);
  if (!served || !innermost) return NOT_DIVERTED;

  __u64 is_udp = request->endpoint.protocol == CORDON_UDP;
  __u64 is_ipv6 = !cordon_is_ipv4(request->endpoint.address);
  barrier_var(is_udp);
  barrier_var(is_ipv6);
  __u16 port = served->gateway_ports[is_udp & 1][is_ipv6 & 1];
  struct cordon_endpoint gateway = gateway_for(
      &request->endpoint, port, is_mirrored(context->sk) ? CORDON_UNMIRRORED_GATEWAY : INADDR_LOOPBACK);
  // A machine without IPv6 has no gateway on ::1 either, and that is no violation.
  if (!gateway.port && is_ipv6) return fail_with(ENETUNREACH);
  // The gateway may have died, and another program may have its port. Then every layer judges.
  bool is_there = id_of(listener_cgroup(context, &gateway)) == served->gateway;
  request->number = is_there ? count : 0;
  if (enforce(request, judge_inner_layers)) return fail_with(EACCES);
  if (!is_there) return PASS;

  struct diversion* diversion =
      bpf_sk_storage_get(&diversions, context->sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
  if (!diversion) return fail_with(ENOMEM);
  diversion->gateway = served->gateway;
  diversion->sandbox = sandbox_of(innermost);
  diversion->original = request->endpoint;
  diversion->pid = FIELD(task_struct, bpf_get_current_task(), tgid);
  diversion->gateway_port = gateway.port;
  write_address(context, &gateway, family);
  if (!has_ipv4(&gateway, CORDON_UNMIRRORED_GATEWAY)) return PASS;
  if (connects) connect_from(context, family, gateway.address[3]);
  if (!connects && family == AF_INET) STORE(context->msg_src_ip4, gateway.address[3]);
  return PASS;
}

INLINE int send_to(struct bpf_sock_addr* context, int family) {
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  // Of datagrams, only DNS is diverted.
  if (bpf_ntohs(LOAD(context->user_port)) != CORDON_DNS_PORT || !find_layers(&request)) return PASS;
  return divert(context, &request, family, false) == DROP ? DROP : PASS;
}

SEC("cgroup/sendmsg4")
int sendmsg4(struct bpf_sock_addr* context) { return send_to(context, AF_INET); }

SEC("cgroup/sendmsg6")
int sendmsg6(struct bpf_sock_addr* context) { return send_to(context, AF_INET6); }

// For a cgroup whose attachment has a gateway. A sandbox's own programs have seen to every layer, and
// another attachment's may have run just before.
INLINE int divert_attached(struct bpf_sock_addr* context, int family, bool connects) {
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  read_address(context, &request.endpoint, family);
  if (!connects && request.endpoint.port != CORDON_DNS_PORT) return PASS;
  if (!find_layers(&request) || request.sandboxes || diversion_to(context->sk, &request.endpoint))
    return PASS;
  if (connects) bpf_sk_storage_delete(&diversions, context->sk);
  int outcome = divert(context, &request, family, connects);
  if (outcome != NOT_DIVERTED) return outcome == DROP ? DROP : PASS;
  // The LSM hook may have left it to a diversion that has just ceased to apply.
  request.flags = BACKSTOP;
  return enforce(&request, judge_inner_layers) ? fail_with(EACCES) : PASS;
}

#define ATTACHED(call, family, connects) \
  SEC("cgroup/" #call)                   \
  int attached_##call(struct bpf_sock_addr* context) { return divert_attached(context, family, connects); }

ATTACHED(connect4, AF_INET, true)
ATTACHED(connect6, AF_INET6, true)
ATTACHED(sendmsg4, AF_INET, false)
ATTACHED(sendmsg6, AF_INET6, false)

INLINE int show_original(struct bpf_sock_addr* context, int family) {
  struct cordon_endpoint peer = {};
  read_address(context, &peer, family);
  struct diversion* diversion = diversion_to(context->sk, &peer);
  if (diversion) {
    write_address(context, &diversion->original, family);
  } else if (peer.protocol == CORDON_TCP && has_ipv4(&peer, CORDON_UNMIRRORED_CLIENT)) {
    // Servers check that a client is at 127.0.0.1.
    set_ipv4(&peer, CORDON_NETWORK_ORDER(INADDR_LOOPBACK));
    write_address(context, &peer, family);
  }
  return PASS;
}

SEC("cgroup/recvmsg4")
int recvmsg4(struct bpf_sock_addr* context) { return show_original(context, AF_INET); }

SEC("cgroup/recvmsg6")
int recvmsg6(struct bpf_sock_addr* context) { return show_original(context, AF_INET6); }

SEC("cgroup/getpeername4")
int getpeername4(struct bpf_sock_addr* context) { return show_original(context, AF_INET); }

SEC("cgroup/getpeername6")
int getpeername6(struct bpf_sock_addr* context) { return show_original(context, AF_INET6); }
