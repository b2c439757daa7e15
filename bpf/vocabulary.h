// SPDX-License-Identifier: MIT OR GPL-2.0-only
// The terms that policies and events share with the hooks. Maps hold these too, so layout.h's rule on changes
// applies.
#pragma once

#include <linux/types.h>

enum cordon_mode { CORDON_ENFORCING, CORDON_AUDITING, CORDON_LEARNING };

// Guardrails hang from an outermost sandbox, and attachments from a hanger, which judges nothing itself.
enum cordon_kind { CORDON_SANDBOX, CORDON_GUARDRAIL, CORDON_ATTACHMENT, CORDON_HANGER };

enum cordon_op {
  CORDON_OP_READ,
  CORDON_OP_WRITE,
  CORDON_OP_CREATE,
  CORDON_OP_REMOVE,
  CORDON_OP_RENAME,
  CORDON_OP_LINK,
  CORDON_OP_ATTR,
  CORDON_OP_IOCTL,
  CORDON_OP_EXEC,
  CORDON_OP_CONNECT,
  CORDON_OP_LISTEN,
  CORDON_OP_RESOLVE,
  CORDON_OP_SOCKET,
  CORDON_OP_UNIX,
  CORDON_OP_SIGNAL,
  CORDON_OP_PTRACE,
  CORDON_OP_INSPECT,
  CORDON_OP_STEER,
  CORDON_OP_IPC,
  CORDON_OP_MOUNT,
  CORDON_OP_CGROUP,
  CORDON_OP_BPF,
  CORDON_OP_PERF,
  CORDON_OP_NAMESPACE,
  CORDON_OP_REQUEST,  // only a gateway reports it
  CORDON_OP_COUNT,
};

enum cordon_reason {
  CORDON_ALLOWED,
  CORDON_OWN_PROTECTED,  // allowed, and reported
  CORDON_RECORDED,       // likewise, because the policy asks for it
  // The policy's own reasons, which auditing lets through.
  CORDON_NO_GRANT,
  CORDON_DENIED,
  CORDON_NOT_OWN,
  CORDON_PROTECTED_NAME,
  CORDON_UNNAMED_DEVICE,
  CORDON_WIDENS,
  CORDON_COPY_INSTEAD,
  CORDON_UNCHECKED,
  CORDON_NAMELESS,
  CORDON_BARRED_ADDRESS,
  CORDON_QUIC,
  // Reasons that hold under every policy.
  CORDON_FIRST_FIXED_REASON,
  CORDON_SEALED_PATH = CORDON_FIRST_FIXED_REASON,
  CORDON_KERNEL_CONTROL,
  CORDON_OUTSIDE,
  CORDON_UNSUPPORTED,
  CORDON_UNPLACED,
  CORDON_UNDECIDED,
  CORDON_BAD_REQUEST,
  CORDON_OVER_LIMIT,
  CORDON_PROXY_FAILED,
  CORDON_PROXY_ITSELF,
  CORDON_OTHER_ADDRESS,
  CORDON_LIMIT_REACHED,
  CORDON_MOVED,
  CORDON_HARD_LINKED,  // the policy's own, too
  CORDON_NAMES_DIFFER,
  CORDON_FOREIGN_CREDENTIAL,
  CORDON_WOULD_SHOW_SECRET,
  CORDON_BAD_CERTIFICATE,
  CORDON_GATEWAY_DISTRUSTED,
  CORDON_CANNOT_DECRYPT,
  CORDON_REASON_COUNT,
};

#define CORDON_IS_FIXED(reason) ((reason) >= CORDON_FIRST_FIXED_REASON && (reason) != CORDON_HARD_LINKED)

// Whether a sandbox in this mode only reports a refusal for this reason.
#define CORDON_RELAXES(mode, reason)                         \
  ((mode) != CORDON_ENFORCING && !CORDON_IS_FIXED(reason) && \
   ((mode) != CORDON_LEARNING || (reason) != CORDON_DENIED))

enum cordon_decision {
  CORDON_DECISION_DENY,
  CORDON_DECISION_AUDIT,
  CORDON_DECISION_ALLOW,
  CORDON_DECISION_ASK
};

enum cordon_protocol { CORDON_TCP = 1, CORDON_UDP = 2, CORDON_ICMP = 4 };
enum cordon_scope { CORDON_REMOTE4 = 1, CORDON_LOCAL4 = 2, CORDON_REMOTE6 = 4, CORDON_LOCAL6 = 8 };
enum cordon_address_action {
  CORDON_ADDRESS_DENY,
  CORDON_ADDRESS_ALLOW,
  CORDON_ADDRESS_LISTEN,
  CORDON_ADDRESS_DIVERT,  // to the sandbox's gateway, which itself may go there
};

// IPv4 addresses are in their IPv6-mapped form.
struct cordon_endpoint {
  __be32 address[4];
  __u16 port;
  __u16 protocol;
};

// The first match decides.
struct cordon_address_rule {
  __be32 address[4];
  __be32 mask[4];
  __u16 first_port;
  __u16 last_port;
  __u16 rule;
  __u16 action;
  __u16 protocols;
  __u16 scopes;
  __u32 name_class;  // if set, it matches only an address that was admitted to this class
};

enum {
  CORDON_NAME_BYTES = 256,
  CORDON_NAME_CLASSES = 256,
  CORDON_CLASS_BARRED = 0,  // the name gave an address that no name can admit
  CORDON_MAX_ADMISSIONS = 4096,
  CORDON_DNS_PORT = 53,
};

#ifdef __cplusplus
static_assert(sizeof(cordon_address_rule) == 48);
#endif
