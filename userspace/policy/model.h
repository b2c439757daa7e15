#pragma once

#include <array>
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
  // Cordon adds these itself.
  kUnprotected,
  kSealed,
  kDisposable,
  kHttpProxy,
  kProxyAddress,
  kNameServer,
  kGatewayRead,
  kCount,
};

// Each kind's key in a policy file.
inline constexpr std::array<std::string_view, static_cast<size_t>(RuleKind::kCount)> kRuleKeys = {
    "files.read", "files.write",  "files.scratch", "files.deny",       "files.read_only", "files.protect",
    "exec.deny",  "unix.connect", "network.allow", "network.deny",     "network.listen",  "env.deny",
    "env.keep",   "audit.quiet",  "network.proxy", "network.no_proxy", "unprotected",     "sealed",
    "disposable", "http_proxy",   "proxy_address", "name_server",      "gateway_read"};
static_assert(!kRuleKeys.back().empty());

inline constexpr size_t kMaxRules = 30000;
inline constexpr size_t kMaxAddressRules = 2000;
inline constexpr size_t kMaxNames = 300000;  // in all paths together
inline constexpr size_t kMaxRuleBytes = 4096;
inline constexpr size_t kMaxPolicyBytes = 4 << 20;
inline constexpr size_t kMaxSources = 100;

// The origin of rules that Cordon adds.
inline constexpr const char* kBuiltIn = "built-in";

struct Rule {
  RuleKind kind = RuleKind::kRead;
  std::string text;     // as written
  std::string origin;   // "policy.toml:7"
  uint32_t source = 0;  // later sources have higher numbers
  // What is matched. For a path: an absolute glob with nothing left to expand. For a socket's abstract name:
  // "@" and a glob.
  std::string pattern;

  // "policy.toml:7 files.deny ~/.ssh"
  [[nodiscard]] std::string label() const;
  // As opposed to a preset's, or one that Cordon adds.
  [[nodiscard]] bool is_written_by_user() const { return source != 0 && !origin.starts_with("preset "); }
  // An error that names this rule.
  [[nodiscard]] Error error(std::string_view cause, std::string mend) const;
};

// What a reader yields: one file, one preset, or the flags.
struct Source {
  struct Reference {
    std::string name;
    std::string origin;
  };
  std::vector<Reference> extends;
  std::vector<Rule> rules;
};

// All sources in order, resolved for one user in one folder.
struct Policy {
  std::vector<Rule> rules;

  // The kernel's rule numbers start at 1. Gives null for 0.
  [[nodiscard]] const Rule* numbered(size_t number) const;
  // The rule that refused `path`. Many rules that differ only in the folder before a `**` share one number.
  [[nodiscard]] const Rule* blamed(size_t number, std::string_view path) const;
};

bool is_file_grant(RuleKind kind);
bool is_path_denial(RuleKind kind);
// Whether it names a host or addresses, and ports.
bool is_network_rule(RuleKind kind);
// Whether the automaton holds rules of this kind.
bool is_path_rule(RuleKind kind);

}  // namespace cordon
