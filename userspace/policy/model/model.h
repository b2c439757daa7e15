#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/mounts.h"
#include "policy/model/rule.h"

namespace cordon {

// Each kind's key in a policy file.
inline constexpr std::array<std::string_view, static_cast<size_t>(RuleKind::kCount)> kRuleKeys = {
    "files.read",
    "files.write",
    "files.scratch",
    "files.deny",
    "files.read_only",
    "files.protect",
    "exec.deny",
    "unix.connect",
    "network.allow",
    "network.deny",
    "network.listen",
    "env.deny",
    "env.keep",
    "audit.quiet",
    "network.proxy",
    "network.no_proxy",
    "files.protect_own",
    "files.follow_links",
    "files.mkdir",
    "env.set",
    "limits.memory",
    "limits.pids",
    "limits.cpus",
    "limits.time",
    "audit.record",
    "audit.only",
    "attach.cgroup",
    "files.protect_except",
    "sealed",
    "disposable",
    "http_proxy",
    "proxy_address",
    "name_server",
    "gateway_read",
    "record_read",
    "record_write",
    "guarded_env",
    "guarded_names",
    "fresh",
    "files.list",
    "files.absent",
    "files.secret",
    "files.screen",
    "files.secret_except",
    "files.tools",
    "files.protect_hard_links",
    "env.deny_secrets",
    "state.agents",
    "http.allow",
    "http.deny",
    "http.ask",
    "http.opaque",
    "http.extra_roots",
    "network.socket_proxy",
    "secrets",
    "secret_host",
    "gateway_socket",
    "guarded_host",
    "container.namespaces"};
static_assert(!kRuleKeys.back().empty());

// The origin of rules that Cordon adds.
inline constexpr const char* kBuiltIn = "built-in";
// As the pattern of kGuardedNames: a sandbox that only audits reaches the network with no grant.
inline constexpr const char* kEvenWithoutGrants = "always";

// The origins of what an answer adds, and of the mark by which a listener gets its sandbox a gateway.
inline constexpr const char* kAnswerOrigin = "answer";
inline constexpr const char* kBriefOrigin = "answer --once";
inline constexpr const char* kListenerOrigin = "listener";

// The origin of the rules that a launcher adds for secrets. For an agent's log-in, its name follows the
// second.
inline constexpr const char* kLauncherOrigin = "launcher";
inline constexpr std::string_view kLoginOrigin = "log-in of ";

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

  // For a key with one value, the last source decides. Null if none has it.
  [[nodiscard]] const Rule* last(RuleKind kind) const;
  [[nodiscard]] bool is_on(RuleKind a_switch) const;
  [[nodiscard]] bool protects_own() const { return is_on(RuleKind::kProtectOwn); }
  // The kernel's rule numbers start at 1. Gives null for 0.
  [[nodiscard]] const Rule* numbered(size_t number) const;
  // The rule that refused `path`. Beside the SharedNumbers, many rules that differ
  // only in the folder before a `**` share one number.
  [[nodiscard]] const Rule* blamed(size_t number, const std::string& path,
                                   const MountTable& mounts = {}) const;
};

// Each number needs states of its own in a table. So the hundreds of names that apply at any depth share the
// number of the first of their kind and source, and so do read-only paths where a source has many.
class SharedNumbers {
 public:
  explicit SharedNumbers(const Policy& policy) : policy_(policy) {}
  bool include(const Rule& rule);

 private:
  const Policy& policy_;
  std::map<uint32_t, bool> has_many_read_only_;  // by source
};

struct RuleFlag {
  const char* name;
  RuleKind kind;
  const char* value;
  const char* help;
};

// The rules that can be given without a file.
inline constexpr std::array kRuleFlags = {
    RuleFlag{"--read", RuleKind::kRead, "PATH", "Allow reading, listing and running"},
    RuleFlag{"--write", RuleKind::kWrite, "PATH", "Also allow creating, changing and removing"},
    RuleFlag{"--deny", RuleKind::kDeny, "PATH", "Refuse all access"},
    RuleFlag{"--net", RuleKind::kNetAllow, "DEST",
             "Allow a host, as in example.com:443, 10.0.0.0/8:443 or *"},
    RuleFlag{"--http", RuleKind::kHttpAllow, "REQUEST",
             "Allow requests, as in 'GET,HEAD example.com/docs/**'"},
    RuleFlag{"--secret", RuleKind::kCredential, "VAR@HOSTS",
             "Give a stand-in for a variable, whose real value goes only to these hosts"},
    RuleFlag{"--listen", RuleKind::kNetListen, "ADDRESS", "Let other machines in, as in 0.0.0.0:8080"},
    RuleFlag{"--unix", RuleKind::kUnixConnect, "PATH", "Allow a unix socket, or @NAME"},
    RuleFlag{"--keep-env", RuleKind::kEnvKeep, "VAR", "Keep a variable that the policy removes"}};

// From words as on a command line: "--read", "/opt". Throws for any other.
std::vector<Rule> parse_rule_flags(std::span<const std::string> words);

// Throws for a policy that is past a limit which no single source shows.
void check_size(const Policy& policy);

bool is_name_at_any_depth(const Rule& rule);
bool is_switch(RuleKind kind);
bool is_limit(RuleKind kind);
bool is_recording(RuleKind kind);
bool is_file_grant(RuleKind kind);
bool is_path_denial(RuleKind kind);
// Whether a relative path is a name at any depth, and not one place.
bool takes_names(RuleKind kind);
// Whether it names a host or addresses, and ports.
bool is_network_rule(RuleKind kind);
// Whether it names methods, a host and a path.
bool is_request_rule(RuleKind kind);
// Whether it brings a host's connections to the gateway, whichever rule allows them.
bool diverts_host(RuleKind kind);
// Whether the automaton holds rules of this kind.
bool is_path_rule(RuleKind kind);

}  // namespace cordon
