#include "worker/admin_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "audit/settings.h"
#include "base/io.h"
#include "base/names.h"
#include "base/user_files.h"
#include "compiler/compiler.h"
#include "policy/load/admin_policy.h"
#include "policy/resolve/launch_rules.h"
#include "worker/policy_hash.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kCopyVersion = 1;

std::string copies_of(const std::string& name) { return join_path(kLastGoodFolder, name); }

struct Declared {
  std::vector<AdminPolicy> policies;
  std::string fault;  // of a file that has no good copy
};

std::string with_hint(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return known != nullptr && !known->hint().empty() ? fmt::format("{}. {}", error.what(), known->hint())
                                                    : error.what();
}

void require_roots_own(const std::string& path) {
  struct stat status {};
  checked(stat(path.c_str(), &status), "read", path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a plain file");
  if (status.st_uid != 0 || (status.st_mode & S_IWOTH) != 0 ||
      ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0))
    throw Error(path + " can be changed by others than root", "Give it to root, with mode 644.");
}

void keep_copy(const std::string& name, const std::string& text, Configuration& configuration) {
  if (read_plain_file(copies_of(name), text.size()) != text) configuration.copies[name] = text;
}

// By the keys' names, so that any later version can read it.
std::string encode_copy(const AdminPolicy& policy) {
  Json rules = Json::array();
  for (const Rule& rule : policy.rules)
    rules.push_back({{"key", rule.key()},
                     {"text", rule.text},
                     {"origin", rule.origin},
                     {"source", rule.source},
                     {"reason", rule.reason}});
  return Json{{"version", kCopyVersion}, {"audit", policy.audit}, {"cgroup", policy.cgroup}, {"rules", rules}}
      .dump(1);
}

AdminPolicy decode_copy(const std::string& name, const std::string& text) {
  const Json copy = Json::parse(text);
  if (copy.at("version") != kCopyVersion) throw Error("it is of a later version");
  AdminPolicy policy{name, copy.at("audit"), copy.at("cgroup")};
  for (const Json& rule : copy.at("rules")) {
    const auto* key = std::ranges::find(kRuleKeys, rule.at("key").get<std::string>());
    if (key == kRuleKeys.end()) throw Error("it has a key of a later version");
    policy.rules.push_back({static_cast<RuleKind>(key - kRuleKeys.begin()), rule.at("text"),
                            rule.at("origin"), rule.at("source"), "", rule.at("reason")});
  }
  return policy;
}

AdminPolicy read_declared(cordon_kind kind, const std::string& name, const std::string& path) {
  check_admin_name(name);
  require_roots_own(path);
  AdminReading reading = read_admin_policy(kind, {path});
  std::ranges::for_each(reading.files, require_roots_own);
  AdminPolicy& policy = reading.policy;
  policy.name = name;
  if (kind == CORDON_ATTACHMENT && policy.cgroup.empty())
    throw Error(path + " names no cgroup", R"(Add [attach] and cgroup = "/user.slice", or another.)");
  if (kind == CORDON_ATTACHMENT) check_cgroup_path(policy.cgroup);
  // Only what compiles is good.
  compile(resolve_admin_policy(kind, policy, {"", every_home("")}), MountTable::of_this_process(),
          {.is_admin_layer = true});
  return policy;
}

// Editors and package managers leave these beside the real ones.
bool is_leftover(const std::string& file) {
  return file.starts_with('.') || file.starts_with('#') || file.starts_with("README") ||
         file.ends_with('~') || file.find(".toml.") != std::string::npos;
}

std::set<std::string> stems_in(const std::string& folder, std::string_view ending,
                               std::vector<std::string>* problems) {
  std::set<std::string> stems;
  if (fs::symlink_status(folder).type() == fs::file_type::not_found) return stems;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string file = entry.path().filename();
    if (is_leftover(file)) continue;
    if (file.ends_with(ending)) {
      stems.insert(file.substr(0, file.size() - ending.size()));
    } else if (problems != nullptr) {
      problems->push_back(
          fmt::format("{} is not read, since its name does not end in .toml", entry.path().string()));
    }
  }
  return stems;
}

Declared load_declared(cordon_kind kind, Configuration& configuration) {
  std::vector<std::string>& problems = configuration.problems;
  const bool for_guardrails = kind == CORDON_GUARDRAIL;
  const std::string subfolder = for_guardrails ? kGuardrailsFolder : kAttachmentsFolder;
  const std::string folder = join_path(kConfigurationFolder, subfolder);
  const auto copy_of = [&](const std::string& name) { return fmt::format("{}/{}.json", subfolder, name); };
  std::set<std::string> copied;
  std::set<std::string> present;
  Declared declared;
  bool knows_copies = false;
  try {
    present = copied = stems_in(copies_of(subfolder), ".json", nullptr);
    knows_copies = true;
  } catch (const std::exception& error) {
    problems.emplace_back(error.what());
  }
  try {
    present = stems_in(folder, ".toml", &problems);
  } catch (const std::exception& error) {
    // With neither list, all that is in force would seem to have been removed.
    if (!knows_copies) throw;
    problems.emplace_back(error.what());
    if (copied.empty()) declared.fault = error.what();
  }
  // One too many must not push out one that is in force.
  std::vector<std::string> names(present.begin(), present.end());
  std::ranges::stable_partition(names, [&copied](const std::string& name) { return copied.contains(name); });
  for (const std::string& name : names) {
    const std::string path = fmt::format("{}/{}.toml", folder, name);
    const bool has_room = !for_guardrails || declared.policies.size() < CORDON_MAX_GUARDRAILS;
    try {
      if (!has_room)
        throw Error(fmt::format("{}: there are at most {} guardrails", path, +CORDON_MAX_GUARDRAILS),
                    "Merge some, with extends.");
      AdminPolicy policy = read_declared(kind, name, path);
      keep_copy(copy_of(name), encode_copy(policy), configuration);
      declared.policies.push_back(std::move(policy));
    } catch (const std::exception& error) {
      const std::string layer = std::string(for_guardrails ? kGuardrailPrefix : kAttachmentPrefix) + name;
      try {
        if (!has_room) throw;
        declared.policies.push_back(decode_copy(name, read_file(copies_of(copy_of(name)))));
        problems.push_back(fmt::format("{} keeps its last good rules: {}", layer, with_hint(error)));
      } catch (const std::exception&) {
        declared.fault = error.what();
        problems.push_back(fmt::format("{} has no good rules, so {}: {}", layer,
                                       for_guardrails ? "no sandbox starts" : "it is not in force",
                                       with_hint(error)));
      }
    }
  }
  for (const std::string& name : copied) {
    if (!present.contains(name)) configuration.copies[copy_of(name)] = std::nullopt;
  }
  for (AdminPolicy& policy : declared.policies) policy.hash = hash_of(policy.rules);
  std::ranges::sort(declared.policies, {}, &AdminPolicy::name);
  return declared;
}

Settings load_settings(Configuration& configuration) {
  std::vector<std::string>& problems = configuration.problems;
  const std::string name = "cordond.toml";
  const std::string path = join_path(kConfigurationFolder, name);
  const std::string copy = copies_of(name);
  try {
    if (fs::symlink_status(path).type() == fs::file_type::not_found) {
      configuration.copies[name] = std::nullopt;
      return {};
    }
    require_roots_own(path);
    const std::string text = read_all(open_file(path, O_RDONLY).get(), path, kMaxPolicyBytes);
    if (text.size() > kMaxPolicyBytes) throw Error(path + " is larger than 4 MiB");
    Settings settings = read_settings(text, path);
    keep_copy(name, text, configuration);
    return settings;
  } catch (const std::exception& error) {
    try {
      Settings settings = read_settings(read_file(copy), copy);
      problems.push_back("cordond keeps its last good settings: " + with_hint(error));
      return settings;
    } catch (const std::exception&) {
      problems.push_back("cordond uses its default settings: " + with_hint(error));
      return {};
    }
  }
}

// Only a launcher can apply these.
void add_launch_rules(GuardrailSet& guardrails) {
  std::vector<Rule> rules;
  for (const AdminPolicy& policy : guardrails.policies) {
    if (denies_host_names(policy.rules)) rules.push_back({.kind = RuleKind::kGuardedNames});
    for (const std::string& host : guarded_hosts(policy.rules))
      rules.push_back({.kind = RuleKind::kGuardedHost, .pattern = host});
    for (const Rule& rule : policy.rules) {
      if (rule.kind != RuleKind::kEnvDeny || policy.audit) continue;
      rules.push_back({.kind = RuleKind::kGuardedEnv, .pattern = rule.text});
      guardrails.variables.push_back(rule.text);
    }
  }
  guardrails.launch_rules = format_launch_rules(rules);
}

}  // namespace

Configuration load_configuration(const ConfigurationRequest& request) {
  Configuration configuration;
  configuration.settings = load_settings(configuration);
  if (request.only_settings) return configuration;
  Declared guardrails = load_declared(CORDON_GUARDRAIL, configuration);
  configuration.guardrails = {std::move(guardrails.policies), every_home(""), std::move(guardrails.fault)};
  add_launch_rules(configuration.guardrails);
  configuration.attachments = load_declared(CORDON_ATTACHMENT, configuration).policies;
  return configuration;
}

}  // namespace cordon
