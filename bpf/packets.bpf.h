// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Cgroup programs that see the packets of the sandbox's own sockets.
#pragma once

#include "diversion.bpf.h"

enum {
  IPV4_PLAIN_START = 0x45,  // version 4, and a header with no options
  IPV4_PROTOCOL = 9,
  IPV4_SOURCE = 12,
  IPV4_DESTINATION = 16,
  IPV4_SIZE = 20,
  IPV6_NEXT_HEADER = 6,
  IPV6_SOURCE = 8,
  IPV6_SIZE = 40,
};

// Where the transport header starts. 0 means IP options or extension headers, which can redirect a packet.
INLINE __u32 plain_header_size(struct __sk_buff* packet) {
  __u8 start[IPV4_PROTOCOL + 1] = {};
  if (bpf_skb_load_bytes(packet, 0, start, sizeof(start))) return 0;
  if (start[0] == IPV4_PLAIN_START) return IPV4_SIZE;
  return start[0] >> 4 == 6 && protocol_of(start[IPV6_NEXT_HEADER]) ? IPV6_SIZE : 0;
}

INLINE bool read_packet(struct __sk_buff* packet, __u32 header_size, struct cordon_endpoint* source,
                        struct cordon_endpoint* destination) {
  __be32 pair[2] = {};
  if (header_size == IPV6_SIZE) {
    if (bpf_skb_load_bytes(packet, IPV6_SOURCE, source->address, sizeof(source->address)) ||
        bpf_skb_load_bytes(packet, IPV6_SOURCE + sizeof(source->address), destination->address,
                           sizeof(destination->address))) {
      return false;
    }
  } else {
    if (bpf_skb_load_bytes(packet, IPV4_SOURCE, pair, sizeof(pair))) return false;
    set_ipv4(source, pair[0]);
    set_ipv4(destination, pair[1]);
  }
  __be16 ports[2] = {};
  if (bpf_skb_load_bytes(packet, header_size, ports, sizeof(ports))) return false;
  source->port = bpf_ntohs(ports[0]);
  destination->port = bpf_ntohs(ports[1]);
  return true;
}

INLINE struct bpf_sock* socket_of(struct __sk_buff* packet) {
  struct bpf_sock* socket = packet->sk;
  return socket ? bpf_sk_fullsock(socket) : NULL;
}

GLOBAL int find_packet_layers(struct __sk_buff* packet, struct request* request) {
  if (!request) return false;
  if (!recall_layers(request, note_on(bpf_skb_cgroup_id(packet))))
    search_layers(request, socket_cgroup((void*)address_of(socket_of(packet))));
  if (has_only_plain_sandboxes(request)) return request->layer_count;
  return keep_concerned_layers(request, address_of(socket_of(packet)));
}

// The address that the socket asked for, wherever the host's NAT then sends it.
INLINE void read_peer(struct bpf_sock* socket, struct cordon_endpoint* peer) {
  // Loaded before any branch, which clang would merge into one load through a computed pointer.
  __be32 ipv4 = LOAD(socket->dst_ip4);
  peer->address[0] = LOAD(socket->dst_ip6[0]);
  peer->address[1] = LOAD(socket->dst_ip6[1]);
  peer->address[2] = LOAD(socket->dst_ip6[2]);
  peer->address[3] = LOAD(socket->dst_ip6[3]);
  if (socket->family == AF_INET) set_ipv4(peer, ipv4);
  peer->port = bpf_ntohs(socket->dst_port);
}

// An IPv4 packet for this machine arrives as if by the device that its sender chose. It may then reach a
// server that is bound to that device, which no look-up from here finds.
INLINE bool arrives_by_another_device(struct __sk_buff* packet) {
  int device = FIELD(rtable, FIELD(sk_buff, address_of(packet), _skb_refdst) & ~1UL, rt_iif);
  return device != 0 && device != LOOPBACK_IFINDEX;
}

// No LSM hook has reported a connected datagram to a name's address to an auditing layer.
GLOBAL int judge_packet(struct request* request, __u32 index) {
  if (!request) return CORDON_UNDECIDED;
  int verdict = judge_receiver(request, index);
  if (request->flags & DEFERRED && request->subject.address)
    request->flags = (request->flags & ~BACKSTOP) | RECORDS;
  return verdict;
}

// A gateway must answer its clients' questions, whatever its policy and however busy `flows` is.
GLOBAL int answers_own_client(struct __sk_buff* packet, struct cordon_endpoint* source,
                              struct cordon_endpoint* destination) {
  __u64 sender = bpf_skb_cgroup_id(packet);
  struct cordon_layer* layer = layer_of(sender);
  if (!layer || !layer->served || !source || !destination) return false;
  struct bpf_sock* receiver = find_receiver(packet, source, destination);
  if (!receiver) return false;
  struct diversion* diversion = bpf_sk_storage_get(&diversions, receiver, NULL, 0);
  bool is_client = diversion && diversion->gateway == sender;
  bpf_sk_release(receiver);
  return is_client;
}

// Nearly every packet is one of these, so its header is read in place. The kernel wrote that header,
// since a sandbox has no raw sockets.
INLINE bool continues_remote_stream(struct __sk_buff* packet) {
  __u8* header = (__u8*)(long)packet->data;
  struct bpf_sock* socket = packet->sk;
  return socket && socket->state == BPF_TCP_ESTABLISHED &&
         header + IPV4_SIZE <= (__u8*)(long)packet->data_end && header[0] == IPV4_PLAIN_START &&
         header[IPV4_PROTOCOL] == IPPROTO_TCP && header[IPV4_DESTINATION] != 127;
}

// Judges every datagram and SYN as it leaves. A listener can change after connect(), and routing or NAT can
// take a packet for 0.0.0.0 or loopback somewhere else.
SEC("cgroup_skb/egress")
int egress(struct __sk_buff* packet) {
  if (continues_remote_stream(packet)) return PASS;
  struct bpf_sock* socket = socket_of(packet);
  if (!socket) return DROP;
  __u16 protocol = protocol_of(socket->protocol);
  __u32 header_size = plain_header_size(packet);
  __u32 device = packet->ifindex;
  bool stays_here = device == LOOPBACK_IFINDEX;
  bool opens =
      protocol == CORDON_TCP ? socket->state == BPF_TCP_SYN_SENT : protocol == CORDON_UDP || !stays_here;
  if (header_size && stays_here && !opens) return PASS;

  struct request request = {.op = CORDON_OP_CONNECT, .target = CORDON_TARGET_ENDPOINT};
  struct cordon_endpoint source = {.protocol = protocol};
  request.endpoint.protocol = protocol;
  bool is_plain = header_size && read_packet(packet, header_size, &source, &request.endpoint);
  bool to_loopback = cordon_is_loopback(request.endpoint.address);
  // A socket that is bound to a device sends even these to its next hop.
  bool strays = to_loopback && !stays_here && !is_mirror(socket, device);
  if (is_plain && !strays && !opens) return PASS;
  if (protocol == CORDON_ICMP) request.endpoint.port = 0;
  if (protocol == CORDON_TCP) request.flags = NO_PROCESS | BACKSTOP;
  if (!find_packet_layers(packet, &request)) return PASS;
  if (!is_plain || strays) {
    enforce(&request, judge_unsupported);
    return DROP;
  }
  if (!to_loopback) request.flags |= BACKSTOP;
  request.flags |= stays_here ? STAYS_HERE : LEAVES;
  if (protocol == CORDON_UDP && socket->state == BPF_TCP_ESTABLISHED) request.flags |= DEFERRED;
  if (stays_here && protocol == CORDON_UDP) {
    if (answers_own_client(packet, &source, &request.endpoint)) return PASS;
    // A borrowed source address would make a host server look like a peer that may be answered.
    request.peer_cgroup = receiver_cgroup(packet, &request.endpoint, &source);
    if (request.peer_cgroup && enforce(&request, judge_membership)) return DROP;
    request.peer_cgroup = 0;
  }
  if (stays_here && !(header_size == IPV4_SIZE && arrives_by_another_device(packet))) {
    request.peer_cgroup = receiver_cgroup(packet, &source, &request.endpoint);
    if (!request.peer_cgroup) return PASS;
  }
  struct diversion* diversion = diversion_to(socket, &request.endpoint);
  if (diversion) return id_of(request.peer_cgroup) == diversion->gateway ? PASS : DROP;
  if (protocol == CORDON_TCP) read_peer(socket, &request.endpoint);
  if (is_plainly_reachable(&request)) return PASS;
  request.number = source.port;
  request.network = network_of((void*)address_of(socket));
  if (protocol == CORDON_UDP && to_loopback) request.flags |= RECORDS;
  return enforce(&request, judge_packet) ? DROP : PASS;
}

GLOBAL int may_send_to(struct request* request, struct cordon_endpoint* peer) {
  if (!request || !peer) return false;
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && select_layer(request, index); index++) {
    struct cordon_layer* layer = layer_at(request, index);
    if (!layer || (!layer->audit && ask_rules(request, index, peer))) return false;
  }
  return true;
}

// Any bind works for peers on this machine. Others get in only by a `listen` rule.
SEC("cgroup_skb/ingress")
int ingress(struct __sk_buff* packet) {
  if (continues_remote_stream(packet)) return PASS;
  struct bpf_sock* socket = socket_of(packet);
  if (!socket) return PASS;
  __u16 protocol = protocol_of(socket->protocol);
  __u32 device = packet->ingress_ifindex;
  bool local = device == LOOPBACK_IFINDEX;
  if (protocol != CORDON_UDP && (local || protocol != CORDON_TCP || socket->state != BPF_TCP_LISTEN)) {
    return PASS;
  }
  struct request request = {.op = CORDON_OP_LISTEN, .target = CORDON_TARGET_ENDPOINT, .flags = NO_PROCESS};
  struct cordon_endpoint peer = {.protocol = protocol};
  request.endpoint.protocol = protocol;
  if (!find_packet_layers(packet, &request)) return PASS;
  __u32 header_size = plain_header_size(packet);
  if (!header_size || !read_packet(packet, header_size, &peer, &request.endpoint)) return DROP;
  // Windows is this machine too. Only a rule lets it be answered, since a sandbox can forge what it sends
  // back.
  bool is_from_windows = cordon_is_loopback(request.endpoint.address) && is_mirror(socket, device);
  if (!local && !is_from_windows) {
    // A datagram cannot be told from an answer, so whoever may be sent to may send back.
    if (protocol == CORDON_UDP && may_send_to(&request, &peer)) return PASS;
    if (enforce(&request, judge_visitor)) return DROP;
  }
  if (protocol == CORDON_UDP && !is_from_windows) {
    __u32 local_port = request.endpoint.port;
    request.endpoint = peer;
    request.network = network_of((void*)address_of(socket));
    remember_flow(&request, local_port, !local);
  }
  return PASS;
}
