#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "base/process.h"
#include "daemon/state/inbox.h"
#include "daemon/state/mailbox.h"
#include "daemon/state/published.h"
#include "daemon/state/questions.h"
#include "daemon/state/quota.h"
#include "daemon/state/revision.h"
#include "host/cgroup.h"
#include "protocol/channel.h"
#include "protocol/event_queue.h"

namespace cordon {

// Past this, a stalled launcher's files are refused when their wait runs out.
inline constexpr size_t kMaxErrands = 256;

// One running sandbox, or an attachment, which has no launcher. A container is a sandbox whose first process
// stands for the launcher. Neither it nor an attachment owns its cgroup.
struct Sandbox {
  [[nodiscard]] RevisionPtr revision() const { return in_force.load(); }
  [[nodiscard]] bool is_attachment() const { return record.info.is_attachment; }
  [[nodiscard]] bool is_container() const { return static_cast<bool>(record.info.container); }
  [[nodiscard]] bool is_running() const { return is_ready && launcher && !has_stopped; }
  [[nodiscard]] bool only_audits() const { return mode(*revision()) != CORDON_ENFORCING; }
  [[nodiscard]] cordon_mode mode(const Revision& under) const {
    if (record.info.audit) return record.info.learns ? CORDON_LEARNING : CORDON_AUDITING;
    return is_container() && under.facts.only_audits ? CORDON_AUDITING : CORDON_ENFORCING;
  }

  // ---- Fixed before it is in the registry ----
  SandboxRecord record;  // its rules are in its revision
  std::vector<std::string> logged_command;
  std::shared_ptr<Sandbox> enclosing;
  std::optional<Cgroup> cgroup;
  std::optional<uint32_t> slot;
  std::optional<Process> launcher;
  uint64_t terminal = 0;  // its launcher's
  Fd mountinfo;
  QuotaOwner quota_owner = 0;

  // ---- For any thread ----
  Mailbox mailbox;  // closed once it has ended
  Published<Revision> in_force;
  // By their numbers' last bit. Events can be about the one before, or the one that is being switched to.
  std::array<Published<Revision>, 2> recent;
  Published<GuardrailSet> guardrail_set;  // that its revision was made from
  Inbox<KernelEvent> inbox;               // The hooks bound its size: they count these as unread.
  Inbox<Message> errands;                 // files for its launcher to screen or to vet
  EventQueue events;
  EventFd revised;                                // for its launcher
  Published<Fd> access_hook;                      // held from its first replaced file on
  mutable std::atomic<uint64_t> event_bytes = 0;  // its own and its nested sandboxes'

  std::atomic<bool> has_stopped = false;  // a container, whose engine has yet to remove its cgroup
  std::atomic<bool> has_logins = false;

  // ---- For its own thread alone; others may read `outcome` once the mailbox has closed ----
  bool is_ready = false;  // it has a slot, and its record has its cgroup's id
  MountTexts mounts;      // as last compiled for
  uint64_t mounts_key = new_memory_key();
  bool is_stale = false;    // its tables may not be those of its revision and mounts
  bool is_drained = false;  // after that its slot may be another's
  // Of a container or an attachment, from before any process that it covers could choose them.
  Fd root;
  Fd network;
  Quota::Charge count_charge;
  Quota::Charge memory_charge;
  struct Gateway {
    std::optional<Cgroup> cgroup;
    std::optional<Process> process;
    std::optional<Channel> channel;  // none to an adopted one
    bool is_waiting = false;
    std::array<Fd, 2> logins;  // from the launcher, and from the last change that brought any
  } gateway;
  Questions questions;
  Finished outcome;
};

using SandboxPtr = std::shared_ptr<Sandbox>;

}  // namespace cordon
