// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Cgroup programs that sit only on a gateway's cgroup: they let its clients in, and take its calls.
// cordond knows them by the prefix of their names. A gateway has one thread, so its calls never overlap.
#pragma once

#include "packets.bpf.h"
#include "questions.h"
#include "tasks.h"

struct client_key {
  __u64 gateway;
  struct cordon_endpoint client;
  __u32 unused;
};

// The diversions of recent clients. The gateway asks for one a moment after its packet.
MAP(clients, BPF_MAP_TYPE_LRU_HASH, struct client_key, struct diversion, 8192, 0);

// Anyone on the machine could otherwise use the gateway's loopback ports, and with them the user's proxy.
SEC("cgroup_skb/ingress")
int gateway_ingress(struct __sk_buff* packet) {
  struct bpf_sock* socket = socket_of(packet);
  if (!socket) return PASS;
  __u16 protocol = protocol_of(socket->protocol);
  if (socket->state != (protocol == CORDON_TCP ? BPF_TCP_LISTEN : BPF_TCP_CLOSE)) return PASS;
  struct client_key key = {.gateway = bpf_skb_cgroup_id(packet), .client.protocol = protocol};
  struct cordon_endpoint own = {.protocol = protocol};
  __u32 header_size = plain_header_size(packet);
  if (!header_size || !read_packet(packet, header_size, &key.client, &own)) return DROP;
  struct bpf_sock* sender = find_receiver(packet, &own, &key.client);
  if (!sender) return DROP;
  struct diversion* diversion = diversion_to(sender, &own);
  bool is_client = diversion && diversion->gateway == key.gateway &&
                   !bpf_map_update_elem(&clients, &key, diversion, BPF_ANY);
  bpf_sk_release(sender);
  return is_client ? PASS : DROP;
}

INLINE void copy_address(__be32* to, const __be32* from) { __builtin_memcpy(to, from, 4 * sizeof(*to)); }

INLINE void forget_oldest(struct cordon_layer* served) {
  struct cordon_admission_key key = admission_key(audience_of(served), served->oldest_admission);
  struct cordon_admission* oldest = bpf_map_lookup_elem(&admissions, &key);
  if (!oldest) return;
  copy_address(served->oldest_admission, oldest->next);
  bpf_map_delete_elem(&admissions, &key);
  served->admissions--;
}

// Hooks read the revision first, so it is written last.
INLINE void add_classes(struct cordon_classes* known, const struct cordon_classes* added) {
  __u64 revision = added->revision;
  if (!revision) return;
  __u64 kept = known->revision == revision ? ~0ULL : 0;
  for (int word = 0; word < CORDON_NAME_CLASSES / 64; word++)
    known->bits[word] = (known->bits[word] & kept) | added->bits[word];
  __sync_lock_test_and_set(&known->revision, revision);
}

INLINE bool admit(struct cordon_layer* served, const struct cordon_admission_call* call) {
  struct cordon_admission_key key = admission_key(audience_of(served), call->address);
  struct cordon_admission* known = bpf_map_lookup_elem(&admissions, &key);
  if (known) {
    for (int bank = 0; bank < 2; bank++) add_classes(&known->classes[bank], &call->admission.classes[bank]);
    __builtin_memcpy(known->name, call->admission.name, sizeof(known->name));
    return true;
  }
  if (served->admissions >= CORDON_MAX_ADMISSIONS) forget_oldest(served);
  if (served->admissions >= CORDON_MAX_ADMISSIONS) return false;
  if (bpf_map_update_elem(&admissions, &key, &call->admission, BPF_NOEXIST)) return false;
  struct cordon_admission* newest = admission_of(audience_of(served), served->newest_admission);
  if (served->admissions && newest) copy_address(newest->next, key.address);
  if (!served->admissions) copy_address(served->oldest_admission, key.address);
  copy_address(served->newest_admission, key.address);
  served->admissions++;
  return true;
}

// The index of that guardrail or attachment, or else of the sandbox that follows them.
GLOBAL int find_judge(struct request* request, __u64 guardrail) {
  if (!request) return 0;
  for (__u32 index = 0; index < CORDON_MAX_GUARDRAILS; index++) {
    struct cordon_layer* layer = layer_at(request, index);
    if (!layer || layer->id == guardrail || layer->kind == CORDON_SANDBOX) return (int)index;
  }
  return CORDON_MAX_GUARDRAILS;
}

// A held request has no thread, so its `number` stands for one. Gives 0 while it is to wait.
GLOBAL int hold_request(struct request* request, __u32 index, __u32 verdict, __u64 call) {
  struct cordon_layer* layer = request ? layer_at(request, index) : NULL;
  if (!request || !layer) return EPERM;
  __u32 key = request->number;
  struct cordon_wait* wait = bpf_map_lookup_elem(&waits, &key);
  if (!wait || wait->call != call) {
    struct cordon_wait first = {.call = call};
    bpf_map_update_elem(&waits, &key, &first, BPF_ANY);
    wait = bpf_map_lookup_elem(&waits, &key);
    if (!wait) return EPERM;
  }
  __u64 state = wait->state;
  if (state != CORDON_WAITING || !has_listener(layer)) {
    bpf_map_delete_elem(&waits, &key);
    return state == CORDON_ALLOWED_ONCE ? EALREADY : EPERM;
  }
  __u64 now = bpf_ktime_get_ns();
  if (now > wait->told_ns + 25 * REMINDER_NS && send_wait(request, index, verdict, call, 0, true))
    wait->told_ns = now;
  return 0;
}

// `about_request` is the same call, or null. Gives an error number, or 0.
INLINE int report_refusal(const struct cordon_layer* served, const struct cordon_refusal_call* call,
                          const struct cordon_request_call* about_request) {
  __u32 verdict = call->verdict & (CORDON_BLAMES_DESTINATION - 1);
  __u32 reason = verdict & CORDON_REASON_MASK;
  if (reason < (about_request ? CORDON_RECORDED : CORDON_NO_GRANT) || reason >= CORDON_REASON_COUNT)
    return EPERM;
  struct request request = {.op = call->op == CORDON_OP_RESOLVE ? CORDON_OP_RESOLVE : CORDON_OP_CONNECT,
                            .target = CORDON_TARGET_ENDPOINT,
                            .flags = FOR_CLIENT,
                            .detail = call->is_routine ? CORDON_NAME_IS_ROUTINE : 0};
  request.endpoint = call->target;
  request.table = served->table;
  request.subject.address = address_of(call) + __builtin_offsetof(struct cordon_refusal_call, about);
  if (about_request) {
    request.op = CORDON_OP_REQUEST;
    request.subject.address = address_of(call) + __builtin_offsetof(struct cordon_request_call, text);
  }
  add_layers_of(&request, served->cgroup, 0);
  struct client_key key = {.gateway = served->gateway, .client = call->client};
  struct diversion* diversion = bpf_map_lookup_elem(&clients, &key);
  if (diversion) {
    request.client_task = first_task(find_pid(0, diversion->pid), PIDTYPE_PID);
    if (diversion->sandbox != served->cgroup) add_layers_of(&request, diversion->sandbox, 0);
  }
  keep_concerned_layers(&request, NO_ACTOR);
  __u32 judge = find_judge(&request, served->id ? served->id : call->guardrail);
  if (about_request && about_request->fingerprint) {
    // No thread's id has the top bit, and no other gateway has this one's.
    request.number = 1U << 31 | (current_thread() * CORDON_MAX_HELD_REQUESTS +
                                 about_request->place % CORDON_MAX_HELD_REQUESTS);
    return call->guardrail ? EPERM : hold_request(&request, judge, verdict, about_request->fingerprint);
  }
  __u32 tally = record(&request, judge, verdict, 0);
  if (tally) conclude(&request, tally);
  return 0;
}

INLINE struct cordon_layer* own_sandbox(void) {
  struct cordon_layer* gateway = layer_of(bpf_get_current_cgroup_id());
  return gateway ? layer_of(gateway->served) : NULL;
}

SEC("cgroup/setsockopt")
int gateway_set(struct bpf_sockopt* context) {
  if (context->level != CORDON_SOL_GATEWAY) return PASS;
  struct cordon_layer* served = own_sandbox();
  void* call = context->optval;
  void* end = context->optval_end;
  int name = context->optname;
  // The kernel's own handler is then skipped.
  context->optlen = -1;
  if (!served) return DROP;
  if (name == CORDON_SET_ADMISSION && call + sizeof(struct cordon_admission_call) <= end) {
    return admit(served, call) ? PASS : DROP;
  }
  if (name == CORDON_SET_REFUSAL && call + sizeof(struct cordon_refusal_call) <= end) {
    return report_refusal(served, call, NULL) ? DROP : PASS;
  }
  if (name == CORDON_SET_REQUEST && call + sizeof(struct cordon_request_call) <= end) {
    int error = report_refusal(served, call, call);
    barrier_var(error);
    if (error == EALREADY) return fail_with(EALREADY);
    return error ? DROP : PASS;
  }
  return DROP;
}

// The kernel's own handler has already failed, and that stands unless this answers.
SEC("cgroup/getsockopt")
int gateway_get(struct bpf_sockopt* context) {
  if (context->level != CORDON_SOL_GATEWAY) return PASS;
  int name = context->optname;
  struct cordon_layer* served = own_sandbox();
  if (name == CORDON_GET_LISTENER && served && has_listener(served)) STORE(context->retval, 0);
  if (name != CORDON_GET_ORIGIN) return PASS;
  struct cordon_origin_call* call = context->optval;
  if (!served || (void*)(call + 1) > context->optval_end) return PASS;
  struct client_key key = {.gateway = served->gateway, .client.protocol = CORDON_TCP};
  read_peer(context->sk, &key.client);
  struct diversion* diversion = bpf_map_lookup_elem(&clients, &key);
  if (!diversion) return PASS;
  call->destination = diversion->original;
  // Other attachments on the same cgroup have judged the address alone, as a nested sandbox has.
  call->is_nested = diversion->sandbox != served->cgroup || served->kind == CORDON_ATTACHMENT;
  call->name[0] = 0;
  struct cordon_admission* admission = admission_of(audience_of(served), diversion->original.address);
  if (admission) __builtin_memcpy(call->name, admission->name, sizeof(call->name));
  STORE(context->optlen, sizeof(*call));
  STORE(context->retval, 0);
  return PASS;
}
