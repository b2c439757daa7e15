// Rules as plain data. This is all that cordond knows of them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon {

enum class RuleKind : uint8_t {
  kRead,
  kWrite,
  kScratch,
  kDeny,
  kReadOnly,
  kProtect,
  kExecDeny,
  kUnixConnect,
  kNetAllow,
  kNetDeny,
  kNetListen,
  kEnvDeny,
  kEnvKeep,
  kQuiet,
  kProxy,
  kNoProxy,
  kProtectOwn,
  kFollowLinks,
  kMkdir,
  kEnvSet,
  kMemory,
  kPids,
  kCpus,
  kTime,
  kRecord,
  kAuditOnly,
  kCgroup,
  kProtectExcept,
  // Cordon adds these itself.
  kSealed,
  kDisposable,
  kHttpProxy,
  kProxyAddress,
  kNameServer,
  kGatewayRead,
  kRecordRead,  // these two are what a kRecord with a path becomes
  kRecordWrite,
  kGuardedEnv,    // a guardrail removes this variable
  kGuardedNames,  // a guardrail denies host names, so even a policy with none may need a gateway
  kFresh,         // what is made at this very path counts as made in an own folder
  // Records hold these numbers, so new kinds go last.
  kList,
  kAbsent,
  kSecret,
  kScreen,
  kSecretExcept,
  kTools,
  kProtectHardLinks,
  kDenySecretVariables,
  kAgent,
  kHttpAllow,
  kHttpDeny,
  kHttpAsk,
  kHttpOpaque,
  kExtraRoots,
  kSocketProxy,
  kCredential,     // an entry of [[secrets]]
  kSecretHost,     // its text names a secret, which may go to the host of its pattern
  kGatewaySocket,  // where the gateway asks the launcher for secrets that change
  kGuardedHost,    // a guardrail has a rule about requests to it
  kNamespace,      // whose pods may choose a container's policy
  kCount,
};

inline constexpr size_t kMaxRules = 30000;
inline constexpr size_t kMaxAddressRules = 2000;
inline constexpr size_t kMaxNames = 300000;  // in all paths together
inline constexpr size_t kMaxRuleBytes = 4096;
inline constexpr size_t kMaxPolicyBytes = 4 << 20;
inline constexpr size_t kMaxSources = 100;
inline constexpr uint64_t kCpuPeriodUs = 100'000;

// Which symlinks a source's grants follow.
enum class Links : uint8_t { kUnplanted, kAll, kFewest };

struct Rule {
  RuleKind kind = RuleKind::kRead;
  std::string text;     // as written
  std::string origin;   // "policy.toml:7"
  uint32_t source = 0;  // later sources have higher numbers
  // What is matched. For a path: an absolute glob with nothing left to expand. For a socket's abstract name:
  // "@" and a glob.
  std::string pattern;
  std::string reason;  // its author's words for a refusal
  // These two stay with the client.
  Links links = Links::kUnplanted;
  std::string unfollowed_link;  // which leaves this grant with no effect

  bool operator==(const Rule&) const = default;
  // As it was written.
  [[nodiscard]] std::string_view key() const;
  // "policy.toml:7 files.deny ~/.ssh"
  [[nodiscard]] std::string label() const;
  // As opposed to a preset's, or one that Cordon adds.
  [[nodiscard]] bool is_written_by_user() const { return source != 0 && !is_from_preset(); }
  [[nodiscard]] bool is_from_preset() const { return origin.starts_with("preset "); }
  // An error that names this rule.
  [[nodiscard]] Error error(std::string_view cause, std::string hint) const;
};

// A guardrail's or an attachment's policy, as it was written.
struct AdminPolicy {
  std::string name;
  bool audit = false;
  std::string cgroup;  // an attachment's, as /proc/PID/cgroup gives it
  std::vector<Rule> rules;
  std::string hash;  // of the rules, if it was read from a declared file

  bool operator==(const AdminPolicy& other) const {
    return name == other.name && audit == other.audit && cgroup == other.cgroup && rules == other.rules;
  }
};

}  // namespace cordon
