// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Hooks for making sockets and choosing their destinations.
#pragma once

#include "loopback_questions.h"

INLINE bool is_supported_socket(int family, int type, int protocol) {
  if (family == AF_UNIX) return true;
  if (family == AF_NETLINK) return protocol == NETLINK_ROUTE;  // getaddrinfo lists interfaces with it
  if (family != AF_INET && family != AF_INET6) return false;
  if (type == SOCK_STREAM) return protocol == 0 || protocol == IPPROTO_TCP;
  return type == SOCK_DGRAM && (protocol == 0 || protocol_of(protocol) & (CORDON_UDP | CORDON_ICMP));
}

INLINE int answer_probe(__u32 slot) {
  struct request request = {};
  if (!find_sandboxes(&request)) return 0;
  struct cordon_layer* innermost = layer_at(&request, request.layer_count - 1);
  return innermost && innermost == bpf_map_lookup_elem(&layers, &slot) ? -EACCES : 0;
}

// An attachment refuses the kinds that any user may make and that reach other hosts past the address rules.
INLINE int judge_socket(struct request* request, __u32 index) {
  __u32 family = request->number;
  bool is_inet = family == AF_INET || family == AF_INET6;
  bool evades = is_inet ? request->detail >> 16 != SOCK_RAW
                        : family == AF_RDS || family == AF_TIPC || family == AF_RXRPC || family == AF_VSOCK ||
                              family == AF_SMC;
  return evades || is_sandbox(request, index) ? CORDON_UNSUPPORTED : CORDON_ALLOWED;
}

SEC("lsm/socket_create")
int BPF_PROG(socket_create, int family, int type, int protocol, int by_kernel) {
  if (by_kernel) return 0;
  if (family == AF_UNIX && protocol >= CORDON_PROBE_PROTOCOL) {
    return answer_probe(protocol - CORDON_PROBE_PROTOCOL);
  }
  if (is_supported_socket(family, type, protocol)) return 0;
  struct request request = {.op = CORDON_OP_SOCKET, .number = family};
  request.detail = (__u32)type << 16 | (protocol & 0xffff);
  if (!find_layers(&request)) return 0;
  // su, sudo and useradd go on only if the kernel seems to have no audit at all.
  if (family == AF_NETLINK && protocol == NETLINK_AUDIT && containers_user_namespace(&request))
    return -EPROTONOSUPPORT;
  return enforce(&request, judge_socket);
}

// `cgroup` is the socket's, and `number` its local port.
GLOBAL int judge_destination(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  // The cgroup programs see who listens on loopback, but they run only for the sandbox's own sockets.
  if (judge_membership(request, index)) return CORDON_OUTSIDE;
  return request->flags & DEFERRED ? CORDON_ALLOWED : judge_sending(request, index);
}

struct socket_address {
  __u16 family;
  __be16 port;
  __be32 ipv4;
  __be32 ipv6[4];
};

INLINE bool is_users_inet_socket(struct sock* sock) {
  if (!sock) return false;
  unsigned short family = sock->__sk_common.skc_family;
  return (family == AF_INET || family == AF_INET6) && !BPF_CORE_READ_BITFIELD_PROBED(sock, sk_kern_sock);
}

// Outside a sandbox no program checks packets, so only what an attachment's programs will surely see counts.
INLINE bool will_be_diverted(struct request* request, bool connecting) {
  __u32 count = diverting_layer(request, 0);
  if (!count || request->sandboxes) return count;
  struct cordon_layer* layer = layer_at(request, count - 1);
  bool is_seen =
      connecting || (request->endpoint.protocol == CORDON_UDP && request->endpoint.port == CORDON_DNS_PORT);
  return is_seen && layer && ancestor_id(request->peer_cgroup, layer->level) == layer->cgroup;
}

// The address is the kernel's own copy, so the caller cannot change it afterwards.
INLINE int aim(struct sock* sock, const void* raw_address, bool connecting) {
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  if (!is_users_inet_socket(sock) || !find_layers(&request)) return 0;
  struct socket_address address = {};
  if (bpf_probe_read_kernel(&address, sizeof(address), raw_address))
    return enforce(&request, judge_unreadable);
  // AF_UNSPEC disconnects, or names no address, but an IPv4 send reads it as AF_INET.
  if (address.family == AF_UNSPEC && (connecting || sock->__sk_common.skc_family != AF_INET)) {
    return 0;
  }
  if (address.family == AF_INET6) {
    __builtin_memcpy(request.endpoint.address, address.ipv6, sizeof(address.ipv6));
  } else {
    set_ipv4(&request.endpoint, address.ipv4);
  }
  cordon_resolve_unspecified(request.endpoint.address);
  request.endpoint.protocol = protocol_of(sock->sk_protocol);
  request.endpoint.port = request.endpoint.protocol == CORDON_ICMP ? 0 : bpf_ntohs(address.port);
  request.peer_cgroup = (__u64)sock->sk_cgrp_data.cgroup;
  // A socket of the caller's own cgroup is inside each of its sandboxes.
  if (request.peer_cgroup == (__u64)bpf_get_current_task_btf()->cgroups->dfl_cgrp &&
      is_plainly_reachable(&request))
    return 0;
  request.number = sock->__sk_common.skc_num;
  request.network = sock->__sk_common.skc_net.net->ns.inum;
  bool is_diverted = will_be_diverted(&request, connecting);
  // Resolvers connect a datagram socket to each of a name's addresses, only to sort them.
  bool may_only_sort =
      request.sandboxes && connecting && request.endpoint.protocol == CORDON_UDP && request.subject.address;
  bool stays_here = request.sandboxes && cordon_is_loopback(request.endpoint.address);
  if (is_diverted || may_only_sort || stays_here) request.flags = DEFERRED;
  // The cgroup programs record the others, but for questions to the gateway.
  if (!request.flags || (is_diverted && request.endpoint.protocol == CORDON_TCP)) request.flags |= RECORDS;
  int result = enforce_or_wait(&request, judge_destination);
  if (!result && connecting && stays_here && !is_diverted && request.endpoint.protocol == CORDON_TCP)
    prepare_loopback_question(&request, sock);
  return result;
}

SEC("lsm/socket_connect")
int BPF_PROG(socket_connect, struct socket* socket, void* address) { return aim(socket->sk, address, true); }

// Unconnected datagrams and TCP Fast Open pass no connect hook.
SEC("lsm/socket_sendmsg")
int BPF_PROG(socket_sendmsg, struct socket* socket, struct msghdr* message) {
  if (!message->msg_name) return 0;
  struct sock* sock = socket->sk;
  if (sock && sock->sk_protocol == IPPROTO_TCP && !(message->msg_flags & MSG_FASTOPEN)) return 0;
  return aim(sock, BPF_CORE_READ(message, msg_name), false);
}

// Outside a sandbox no program sees the visitors, so an attachment judges the address that is listened on.
GLOBAL int judge_listener(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  if (request->sandboxes) return judge_membership(request, index);
  return cordon_is_loopback(request->endpoint.address) ? CORDON_ALLOWED : judge_visitor(request, index);
}

// The ingress program guards only sockets made inside, so no other may start to listen.
SEC("lsm/socket_listen")
int BPF_PROG(socket_listen, struct socket* socket) {
  struct request request = {.op = CORDON_OP_LISTEN, .target = CORDON_TARGET_ENDPOINT};
  struct sock* sock = socket->sk;
  if (!is_users_inet_socket(sock) || sock->__sk_common.skc_state == BPF_TCP_LISTEN) return 0;
  if (!find_layers(&request)) return 0;
  request.endpoint.protocol = CORDON_TCP;
  request.endpoint.port = sock->__sk_common.skc_num;
  request.peer_cgroup = (__u64)sock->sk_cgrp_data.cgroup;
  if (sock->__sk_common.skc_family == AF_INET) {
    set_ipv4(&request.endpoint, sock->__sk_common.skc_rcv_saddr);
  } else {
    bpf_core_read(request.endpoint.address, sizeof(request.endpoint.address),
                  &sock->__sk_common.skc_v6_rcv_saddr);
  }
  if (request.sandboxes) note_own_port(&request);
  return enforce(&request, judge_listener);
}

INLINE int judge_report(struct request* request, __u32 index) {
  return ask_rules(request, index, &request->endpoint);
}

// The kernel announces a joined group to the local network, so its address could carry a message.
SEC("lsm/socket_setsockopt")
int BPF_PROG(socket_setsockopt, struct socket* socket, int level, int option) {
  if (level != IPPROTO_IP && level != IPPROTO_IPV6) return 0;
  bool joins = option == MCAST_JOIN_GROUP || option == MCAST_JOIN_SOURCE_GROUP ||
               (level == IPPROTO_IP ? option == IP_ADD_MEMBERSHIP || option == IP_ADD_SOURCE_MEMBERSHIP
                                    : option == IPV6_ADD_MEMBERSHIP);
  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  // With CAP_NET_RAW, a container could send its gateway datagrams in the name server's name.
  if (option == (level == IPPROTO_IP ? IP_TRANSPARENT : IPV6_TRANSPARENT))
    return find_sandboxes(&request) && containers_user_namespace(&request) ? -EPERM : 0;
  if (!joins || !is_users_inet_socket(socket->sk) || !find_layers(&request)) return 0;
  // The announcements go to 224.0.0.22 and ff02::16.
  request.endpoint.protocol = CORDON_ICMP;
  if (level == IPPROTO_IP) {
    set_ipv4(&request.endpoint, CORDON_NETWORK_ORDER(0xe0000016U));
  } else {
    request.endpoint.address[0] = CORDON_NETWORK_ORDER(0xff020000U);
    request.endpoint.address[3] = CORDON_NETWORK_ORDER(0x16U);
  }
  return enforce(&request, judge_report);
}
