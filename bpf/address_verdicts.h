// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What one layer's network rules say about an address.
#pragma once

#include "address.h"
#include "layers.h"

// A peer that sent a datagram in, and so may be answered.
struct flow {
  __u64 sandbox;
  struct cordon_endpoint peer;
  __u32 local_port;
};

MAP(flows, BPF_MAP_TYPE_LRU_HASH, struct flow, __u64, 4096, 0);

#define FLOW_LIFETIME_NS (120 * 1000000000ULL)

INLINE struct flow flow_of(const struct request* request, __u32 local_port) {
  struct cordon_layer* innermost = layer_at(request, request->layer_count - 1);
  return (struct flow){innermost ? innermost->cgroup : 0, request->endpoint, local_port};
}

GLOBAL int remember_flow(struct request* request, __u32 local_port) {
  if (!request) return 0;
  struct flow flow = flow_of(request, local_port);
  __u64 now = bpf_ktime_get_boot_ns();
  bpf_map_update_elem(&flows, &flow, &now, BPF_ANY);
  return 0;
}

GLOBAL int is_reply(struct request* request, __u32 local_port) {
  if (!request || request->endpoint.protocol != CORDON_UDP) return false;
  struct flow flow = flow_of(request, local_port);
  __u64* seen = bpf_map_lookup_elem(&flows, &flow);
  return seen && bpf_ktime_get_boot_ns() - *seen < FLOW_LIFETIME_NS;
}

struct rule_search {
  struct cordon_endpoint endpoint;
  __u32 table;
  __u32 scope;
  __u32 listening;
  __u32 verdict;
};

static long match_rule(__u32 position, struct rule_search** context) {
  struct rule_search* search = *context;
  __u32* segment = segment_of(search->table);
  if (!segment) return 1;
  struct cordon_span rules = ((struct cordon_table*)table_at(segment, search->table, 0))->addresses;
  if (position >= rules.count) return 1;
  struct cordon_address_rule* rule =
      table_at(segment, search->table, rules.offset + position * WORDS(cordon_address_rule));
  if ((rule->action == CORDON_ADDRESS_LISTEN) != search->listening) return 0;
  if (!cordon_rule_matches(rule, &search->endpoint, search->scope)) return 0;
  search->verdict = rule->action == CORDON_ADDRESS_DENY ? verdict_of(CORDON_DENIED, rule->rule) : 0;
  return 1;
}

GLOBAL int search_rules(struct rule_search* search) {
  if (!search) return CORDON_UNDECIDED;
  struct rule_search* context = search;
  search->scope = cordon_scope_of(search->endpoint.address);
  search->verdict = CORDON_NO_GRANT;
  bpf_loop(1 << 16, match_rule, &context, 0);
  return (int)search->verdict;
}

INLINE int ask_rules(const struct request* request, const struct cordon_endpoint* endpoint, bool listening) {
  struct rule_search search = {.endpoint = *endpoint, .table = request->table, .listening = listening};
  return search_rules(&search);
}

INLINE void set_ipv4(struct cordon_endpoint* endpoint, __be32 address) {
  endpoint->address[0] = endpoint->address[1] = 0;
  endpoint->address[2] = CORDON_NETWORK_ORDER(0xffffU);
  endpoint->address[3] = address;
}

INLINE __u16 protocol_of(__u32 ip_protocol) {
  if (ip_protocol == IPPROTO_TCP) return CORDON_TCP;
  if (ip_protocol == IPPROTO_UDP) return CORDON_UDP;
  return ip_protocol == IPPROTO_ICMP || ip_protocol == IPPROTO_ICMPV6 ? CORDON_ICMP : 0;
}
