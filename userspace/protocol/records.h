// What cordond stores. Later versions must read it.
#pragma once

#include "protocol/control.h"

namespace cordon {

// One guardrail, resolved for one sandbox.
struct GuardrailRecord {
  uint64_t id = 0;
  std::string name;
  bool audit = false;
  std::vector<Rule> rules;
};

struct AttachmentRecord {
  uint64_t id = 0;
  AdminPolicy policy;
  bool is_declared = false;  // in a file
  int32_t mounts_pid = 0;    // the process whose paths it goes by; 0 for the host's
  uint64_t mounts_pid_start = 0;
  bool has_roots_mounts = true;
};

// How things stood before the container's first instruction. Its first process can change its own view later.
struct ContainerRecord {
  std::string view;  // as in MountContext
  uint32_t user_namespace = 0;
  uint32_t pid_namespace = 0;
  std::string mountinfo;
};

// What cordond keeps on disk of a running sandbox or an attachment, in the same encoding.
struct SandboxRecord {
  SandboxInfo info;
  uint32_t group = 0;
  int32_t launcher = 0;
  uint64_t launcher_start = 0;
  uint64_t cgroup_id = 0;  // 0 until the sandbox is ready for its command
  PackedRules rules;
  std::vector<cordon_inherited> inherited;
  uint32_t revision = 1;
  LaunchContext context;
  int64_t started_ms = 0;        // on the steady clock
  bool has_controllers = false;  // then its command is in a cgroup beneath its own
  uint64_t callers_pids = 0;     // the lowest pids.max that it left behind for that, if any
  std::vector<GuardrailRecord> guardrails;
  AttachmentRecord attachment;
  int proxy_logins = -1;      // the number of a descriptor that its launcher holds
  int environment = -1;       // likewise
  bool asks = false;          // its launcher listens to its questions
  uint64_t terminal = 0;      // as in StartRequest
  ContainerRecord container;  // whose first process stands for the launcher
};

}  // namespace cordon
