#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "base/mounts.h"
#include "base/process.h"
#include "control/messages.h"
#include "daemon/event_queue.h"
#include "daemon/inbox.h"
#include "daemon/quota.h"
#include "host/cgroup.h"
#include "policy/network_rules.h"

namespace cordon {

// One running sandbox. The plain fields are fixed before other threads can see it.
struct Sandbox {
  SandboxRecord record;  // its rules are in `policy`
  Policy policy;
  std::vector<const Rule*> quiet_rules;
  std::optional<NetworkRules> gateway_rules;  // if it needs a gateway
  std::shared_ptr<Sandbox> enclosing;
  std::optional<Cgroup> cgroup;
  std::optional<uint32_t> slot;
  std::optional<Process> launcher;
  Fd mountinfo;
  Payer payer = 0;
  Quota::Charge count_charge;

  std::atomic<std::shared_ptr<const MountTable>> mounts = std::make_shared<const MountTable>();
  Inbox inbox;
  EventQueue events;
  // Held to move events from the one to the other.
  std::mutex delivery;
  bool is_drained = false;

  // Held to replace its table and to end it.
  std::mutex change;
  bool is_ready = false;          // it has a slot, and its record has its cgroup's id
  size_t mounts_fingerprint = 0;  // as last compiled for; 0 after adoption
  Quota::Charge memory_charge;
  std::optional<Cgroup> gateway_cgroup;
  std::optional<Process> gateway;
  Doorbell ended;
  std::optional<uint64_t> final_count;  // of all that happened, once it has ended
};

using SandboxPtr = std::shared_ptr<Sandbox>;

}  // namespace cordon
