#pragma once

#include <sys/types.h>

#include "policy/resolve/context.h"
#include "vocabulary.h"

namespace cordon {

// In the configuration folder.
inline constexpr const char* kGuardrailsFolder = "guardrails.d";
inline constexpr const char* kAttachmentsFolder = "attachments.d";
inline constexpr const char* kContainersFolder = "containers.d";

struct AdminReading {
  AdminPolicy policy;
  std::vector<std::string> files;
  std::vector<std::string> warnings;
};

// Reads these files and presets, of which relative names start in the working directory. The result has no
// name yet. Throws for whatever a layer of this kind cannot enforce.
AdminReading read_admin_policy(cordon_kind kind, std::vector<std::string> names);

// Whose files an administrator's policy is about.
struct Viewpoint {
  std::string root;  // where their / is found; empty for ours
  std::vector<std::string> homes;
  std::vector<std::string> claimed_homes;  // by a launcher, so only denials apply there
  uid_t user = 0;                          // whose symlinks a denial follows anywhere, beside root's
  bool is_container = false;               // whose root is not to be trusted
};

// The homes of root and of the accounts that people log in to.
std::vector<std::string> every_home(const std::string& root);

Policy resolve_admin_policy(cordon_kind kind, const AdminPolicy& policy, const Viewpoint& viewpoint);

// A bit for each operation that the policy could refuse.
uint32_t judged_operations(cordon_kind kind, const Policy& policy);

// The path that a rule names, as it was written. Empty if it names none.
std::string path_in(const Rule& rule);
bool is_relative(const Rule& rule);
bool names_a_host(const Rule& rule);
bool denies_host_names(const std::vector<Rule>& rules);
// Those of its rules about requests, each as HOST[:PORT].
std::vector<std::string> guarded_hosts(const std::vector<Rule>& rules);

}  // namespace cordon
