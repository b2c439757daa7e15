// SPDX-License-Identifier: MIT OR GPL-2.0-only
// With WSL's mirrored networking, a packet for 127.0.0.1 leaves for Windows, which keeps it or sends it back.
// Nothing here can tell which, so only a rule lets a sandbox send one. Its connections to its own servers and
// to its gateway are kept in Linux instead.
#pragma once

#include "sockets.h"

INLINE bool is_mirrored(struct bpf_sock* socket) {
  struct cordon_machine* machine = this_machine();
  return machine && machine->mirror_device &&
         machine->mirror_network == network_of((void*)address_of(socket));
}

INLINE bool is_mirror(struct bpf_sock* socket, __u32 device) {
  struct cordon_machine* machine = this_machine();
  return machine && machine->mirror_device == device && is_mirrored(socket);
}

INLINE bool has_ipv4(const struct cordon_endpoint* endpoint, __u32 address) {
  return cordon_is_ipv4(endpoint->address) && endpoint->address[3] == CORDON_NETWORK_ORDER(address);
}

struct ipv6_socket_address {
  __u16 family;
  __be16 port;
  __be32 ipv4;
  __be32 ipv6[4];
  __u32 scope;
};

// Answers to 127.0.0.1 would leave too. If this fails, as for a socket that is bound already, they do.
APART void connect_from(struct bpf_sock_addr* context, int family, __be32 address) {
  struct ipv6_socket_address own = {.family = family, .ipv6 = {0, 0, CORDON_NETWORK_ORDER(0xffffU), address}};
  if (family == AF_INET) own.ipv4 = address;
  bpf_bind(context, (void*)&own, sizeof(own));
}

INLINE void keep_in_linux(struct bpf_sock_addr* context, const struct cordon_endpoint* server, int family) {
  if (!has_ipv4(server, INADDR_LOOPBACK) || !is_mirrored(context->sk)) return;
  int device = LOOPBACK_IFINDEX;
  bpf_setsockopt(context, SOL_SOCKET, SO_BINDTOIFINDEX, &device, sizeof(device));
  connect_from(context, family, CORDON_NETWORK_ORDER((__u32)CORDON_UNMIRRORED_CLIENT));
}
