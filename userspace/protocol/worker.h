// What cordond asks of its workers, which have no root. It trusts none of their answers with its own safety.
#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>

#include "protocol/control.h"

namespace cordon {

// A worker starts as `cordon-worker ROLE`, with its channel as descriptor 0. A role decides its rights, and
// keeps what one party sends away from what another depends on.
enum class Role { kRules, kAdmin, kFiles, kEvents, kStore, kCount };
inline constexpr std::array<const char*, static_cast<size_t>(Role::kCount)> kRoleNames = {
    "rules", "admin", "files", "events", "store"};
// Distributions give these ids to nobody, so Cordon needs no account.
inline constexpr uint32_t kStoreUser = 65521;
inline constexpr uint32_t kWorkerUser = 65522;
inline constexpr size_t kMaxWorkerMessageBytes = 64 << 20;

// Answered by Host, or by the first thing that the machine lacks.
struct HostRequest {};
struct Host {
  std::string cgroup_root;
};

// ---- Policies ----

struct MountTexts {
  std::string mountinfo;
  std::vector<std::string> former;  // from before folders above denials were renamed, oldest first
};

// What ties a table to the running kernel.
struct TableRequest {
  MountTexts mounts;
  std::map<uint32_t, uint32_t> serials;  // by device
};

// What makes a compiled table that of one run.
struct TablePatch {
  std::vector<std::pair<uint32_t, uint32_t>> roots;  // a word that names a state's matcher, and its new value
  std::vector<uint32_t> cells;                       // which follow the table's own
};

// Answered by CompileReply.
struct CompileRequest {
  PackedRules rules;
  uint32_t kind = CORDON_SANDBOX;
  std::optional<PackedRules> earlier;  // which these rules are added to, or replace
  bool replaces = false;
  bool has_guarded_names = false;  // a guardrail denies host names
  bool only_audits = false;
  std::vector<std::string> guarded_variables;  // which its launcher must have removed
  std::optional<TableRequest> table;
  bool asks = false;               // so it needs a gateway, to learn the host names that are wanted
  std::vector<std::string> grant;  // of an answer, to be added
  bool is_brief = false;           // that is
  bool drops_brief_rules = false;
  std::vector<std::string> guarded_hosts;  // whose requests a guardrail has rules about
};

// An administrator's rules, as seen from the root folder that comes with it. Answered by CompileReply.
struct ResolveRequest {
  AdminPolicy policy;
  uint32_t kind = CORDON_ATTACHMENT;
  std::vector<std::string> homes;  // none stands for all beneath that root
  std::vector<std::string> claimed_homes;
  uint32_t user = 0;
  std::optional<PackedRules> earlier;
  bool is_container = false;
};

enum LimitKind { kMemoryLimit, kPidsLimit, kCpusLimit, kTimeLimit, kLimitCount };

// All that cordond must know of a policy.
struct PolicyFacts {
  std::string hash;
  std::array<std::optional<uint64_t>, kLimitCount> limits;
  std::array<std::string, kLimitCount> limit_rules;  // their labels
  // The part of it that a gateway needs. But for a guardrail, set only if it must have one.
  std::optional<PackedRules> gateway_rules;
  bool has_proxy = false;
  bool denies_names = false;
  uint32_t judged = 0;  // as in cordon_layer
  uint32_t heard = 0;
  bool lacks_names = false;  // it can look none up, and has no gateway to hear them
  uint32_t brief_rules = 0;
  std::vector<std::string> guarded_hosts;
  bool only_audits = false;  // by a key, which only a container's policy may hold
};

struct CompileReply {
  std::optional<PackedRules> rules;  // if they are not those that were sent
  PolicyFacts facts;
  uint32_t table_words = 0;  // which follow this message as they are; 0 stands for the last that did
  TablePatch patch;
};

// ---- The administrator's files ----

struct Retention {
  std::chrono::milliseconds max_age = std::chrono::days(90);
  uint64_t max_bytes = uint64_t{2} << 30;
  uint64_t max_user_bytes = 512 << 20;

  bool operator==(const Retention&) const = default;
};

enum class Journalled { kNone, kRefusals, kAll };

// Where events go, from cordond.toml.
struct Settings {
  bool stores = true;
  Retention retention;
  Journalled journalled = Journalled::kRefusals;
  uint64_t journal_rate = 100;  // entries a second, for each user
  std::string ocsf_file;
  uint64_t ocsf_max_bytes = 256 << 20;
  std::string metrics_file = "/run/cordon/metrics.prom";
  std::chrono::milliseconds heartbeat = std::chrono::minutes(1);
};

// Answered by Configuration.
struct ConfigurationRequest {
  bool only_settings = false;
};

// The guardrails as they were last loaded.
struct GuardrailSet {
  std::vector<AdminPolicy> policies;
  std::vector<std::string> homes;
  std::string fault;                   // why no sandbox may start, if a file has never been good
  std::vector<std::string> variables;  // that they remove
  std::string launch_rules;
};

struct Configuration {
  Settings settings;
  GuardrailSet guardrails;
  std::vector<AdminPolicy> attachments;
  std::vector<std::string> problems;
  // Changes to make in kLastGoodFolder. No text removes the file.
  std::map<std::string, std::optional<std::string>> copies;
};

// ---- Events ----

// One event as the kernel sent it, with its exact repeats folded in.
struct KernelEvent {
  cordon_event head{};
  std::array<std::string, CORDON_TEXT_COUNT> texts;
  uint64_t count = 0;
  uint64_t bytes = 0;
  cordon_waiter waiter{};  // if the decision is to ask
  bool is_folder = false;  // its target, likewise
  // cordond adds these.
  uint64_t policy = 0;         // the key of the one that judged it
  bool knows_numbers = false;  // its rule number is of that very revision
};

// Answered by an EventPage with one for each. Policies and mounts are sent once, and then go by their keys.
struct DecodeRequest {
  std::vector<KernelEvent> events;
  std::string folder;
  int32_t launcher = 0;
  bool has_stand_ins = false;  // for host names, among its addresses
  uint64_t mounts = 0;
  bool forgets = false;  // all that was sent before
  std::map<uint64_t, PackedRules> new_policies;
  std::optional<MountTexts> new_mounts;
  std::vector<std::string> homes;
};

// Answered by StoreSize, once they are on disk.
struct StoreRequest {
  std::string path;
  Retention retention;
  std::vector<Event> events;
  bool is_last = false;
};
struct StoreSize {
  uint64_t bytes = 0;
  uint64_t removed = 0;
};

// The pages go to the connection that comes with it. Answered by Done.
struct SearchRequest {
  std::string path;
  Filter filter;
  std::optional<uint32_t> only_user;
};

// Answered by Formatted.
struct FormatRequest {
  std::vector<Event> events;
  std::optional<uint64_t> journal_rate;  // without one, they are for the OCSF file
};
struct Formatted {
  std::string ocsf_lines;
  std::vector<std::vector<std::string>> journal_entries;
};

struct EventTotals {
  std::map<std::pair<std::string, cordon_decision>, uint64_t> events;  // by operation
  uint64_t lost = 0;
  StoreSize store;
  std::map<std::string, std::string> failures;  // by output; empty while it works
};

// Answered by HealthReport.
struct Health {
  bool is_proven = false;
  int64_t tried_us = 0;  // when the proof was last tried
  bool is_released = false;
  std::vector<AdminLayerInfo> layers;
  size_t problems = 0;
  std::map<std::string, size_t> sandboxes;  // by their policy's hash
  EventTotals totals;
  size_t containers = 0;  // among the sandboxes
};
struct HealthReport {
  std::string metrics;
  std::string summary;
  std::string hash;  // of the administrator's layers
};

}  // namespace cordon
