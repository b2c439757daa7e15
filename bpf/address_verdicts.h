// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What one layer's network rules say about an address.
#pragma once

#include "address.h"
#include "report.h"

// A peer that sent a datagram in, and so may be answered. A sandbox can send to itself from any address, by
// IPV6_FREEBIND or in a namespace of its own, so an answer must go back the way that the datagram came.
struct flow {
  __u64 sandbox;
  struct cordon_endpoint peer;
  __u32 network;
  __u64 local_port;
};

struct arrival {
  __u64 time_ns;
  __u64 is_from_afar;
};

MAP(flows, BPF_MAP_TYPE_LRU_HASH, struct flow, struct arrival, 4096, 0);

#define FLOW_LIFETIME_NS (120 * 1000000000ULL)

INLINE __u32 network_of(const void* sock) { return FIELD(sock, sock, __sk_common.skc_net.net, ns.inum); }

INLINE struct flow flow_of(const struct request* request, __u32 local_port) {
  struct cordon_layer* innermost = layer_at(request, request->layer_count - 1);
  return (struct flow){innermost ? innermost->cgroup : 0, request->endpoint, request->network, local_port};
}

GLOBAL int remember_flow(struct request* request, __u32 local_port, __u32 is_from_afar) {
  if (!request) return 0;
  struct flow flow = flow_of(request, local_port);
  struct arrival arrival = {bpf_ktime_get_boot_ns(), is_from_afar};
  bpf_map_update_elem(&flows, &flow, &arrival, BPF_ANY);
  return 0;
}

GLOBAL int is_reply(struct request* request, __u32 local_port) {
  if (!request || request->endpoint.protocol != CORDON_UDP || !request->network) return false;
  struct flow flow = flow_of(request, local_port);
  struct arrival* arrival = bpf_map_lookup_elem(&flows, &flow);
  return arrival && bpf_ktime_get_boot_ns() - arrival->time_ns < FLOW_LIFETIME_NS &&
         (arrival->is_from_afar || !(request->flags & LEAVES));
}

// The addresses that host names gave, which each sandbox's gateway enters.
MAP(admissions, BPF_MAP_TYPE_HASH, struct cordon_admission_key, struct cordon_admission, 1 << 17,
    BPF_F_NO_PREALLOC);

INLINE struct cordon_admission_key admission_key(__u64 sandbox, const __be32* address) {
  return (struct cordon_admission_key){sandbox, {address[0], address[1], address[2], address[3]}};
}

INLINE struct cordon_admission* admission_of(__u64 sandbox, const __be32* address) {
  struct cordon_admission_key key = admission_key(sandbox, address);
  return bpf_map_lookup_elem(&admissions, &key);
}

INLINE bool is_in_class(__u64 admission, __u32 name_class, __u32 revision) {
  __u64 classes = admission + (revision & 1) * sizeof(struct cordon_classes);
  __u64 word = 0;
  bpf_probe_read_kernel(&word, sizeof(word),
                        (void*)(classes + __builtin_offsetof(struct cordon_classes, revision)));
  if (word != revision) return false;
  bpf_probe_read_kernel(&word, sizeof(word), (void*)(classes + name_class / 64 * sizeof(word)));
  return word >> name_class % 64 & 1;
}

struct rule_search {
  __u64 admission;
  struct cordon_endpoint endpoint;
  __u32 table;
  __u32 scope;
  __u16 listening;
  __u16 stays_here;
  __u32 verdict;
};

static long match_rule(__u32 position, struct rule_search** context) {
  struct rule_search* search = *context;
  __u32* segment = segment_of(search->table);
  if (!segment) return 1;
  struct cordon_table* header = table_at(segment, search->table, 0);
  struct cordon_span rules = header->addresses;
  if (position >= rules.count) return 1;
  struct cordon_address_rule* rule =
      table_at(segment, search->table, rules.offset + position * WORDS(cordon_address_rule));
  if ((rule->action == CORDON_ADDRESS_LISTEN) != search->listening) return 0;
  if (!cordon_rule_matches(rule, &search->endpoint, search->scope)) return 0;
  bool denies = rule->action == CORDON_ADDRESS_DENY;
  // The gateway admits none of this machine's addresses, but the machine may have gained one since.
  if (rule->name_class && (!is_in_class(search->admission, rule->name_class, header->revision) ||
                           (search->stays_here && !denies))) {
    return 0;
  }
  search->verdict = rule->action == CORDON_ADDRESS_DIVERT ? CORDON_UNCHECKED : CORDON_ALLOWED;
  if (denies) search->verdict = verdict_of(CORDON_DENIED, rule->rule);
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

// Leaves the endpoint's admission, if it has one, as the request's subject.
GLOBAL int ask_rules(struct request* request, __u32 index, struct cordon_endpoint* endpoint) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer || !endpoint) return CORDON_UNDECIDED;
  struct rule_search search = {
      .endpoint = *endpoint, .table = request->table, .stays_here = request->flags & STAYS_HERE};
  if (layer->gateway || layer->served) {
    search.admission = address_of(admission_of(audience_of(layer), endpoint->address));
  }
  if (search.admission) request->subject.address = search.admission;
  int verdict = search_rules(&search);
  return verdict == CORDON_UNCHECKED && layer->served ? CORDON_ALLOWED : verdict;
}

// The short way: one of the layer's first rules allows the address by itself, and nothing is to be recorded.
GLOBAL int plainly_reaches(struct request* request, __u32 index) {
  enum { FIRST_RULES = 16 };
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return false;
  __u32 table = *(volatile __u32*)&layer->table;
  __u32* segment = segment_of(table);
  if (!segment) return false;
  struct cordon_table* header = table_at(segment, table, 0);
  if (header->recorded >> CORDON_OP_CONNECT & 1) return false;
  __u32 scope = cordon_scope_of(request->endpoint.address);
  barrier_var(scope);
#pragma nounroll
  for (__u32 position = 0; position < FIRST_RULES && position < header->addresses.count; position++) {
    struct cordon_address_rule* rule =
        table_at(segment, table, header->addresses.offset + position * WORDS(cordon_address_rule));
    if (rule->action != CORDON_ADDRESS_LISTEN && cordon_rule_matches(rule, &request->endpoint, scope))
      return rule->action == CORDON_ADDRESS_ALLOW && !rule->name_class;
  }
  return false;
}

INLINE bool is_plainly_reachable(struct request* request) {
#pragma nounroll
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && index < request->layer_count; index++) {
    if (!plainly_reaches(request, index)) return false;
  }
  return true;
}

// `number` is the sender's port.
GLOBAL int judge_sending(struct request* request, __u32 index) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return CORDON_UNDECIDED;
  int verdict = ask_rules(request, index, &request->endpoint);
  return verdict == CORDON_NO_GRANT && is_reply(request, request->number) ? CORDON_ALLOWED : verdict;
}

INLINE int judge_visitor(struct request* request, __u32 index) {
  struct rule_search search = {.endpoint = request->endpoint, .table = request->table, .listening = true};
  return search_rules(&search);
}

GLOBAL int diverts(struct request* request, __u32 index, __u64 receiver) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  return layer && layer->gateway && ask_rules(request, index, &request->endpoint) == CORDON_UNCHECKED &&
         !layer_contains(request, index, receiver);
}

// One more than the index of the innermost layer that sends this to its gateway, or 0. `receiver` is the
// cgroup of whoever listens there, since a sandbox's own servers need no gateway.
GLOBAL int diverting_layer(struct request* request, __u64 receiver) {
  int found = 0;
  for (__u32 index = 0; index < CORDON_MAX_LAYERS && select_layer(request, index); index++) {
    if (diverts(request, index, receiver)) found = (int)index + 1;
  }
  return found;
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
