// Reading a container's policy, and what it may hold.
#include "policy/load/container_policy.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/names.h"
#include "base/paths.h"
#include "policy/load/admin_policy.h"
#include "policy/load/secret_entry.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

// In a rootless engine's user namespace, root's files have the same unmapped owner as / has.
void require_administrators(const std::string& path) {
  struct stat top {};
  struct stat status {};
  checked(stat("/", &top), "inspect /");
  checked(stat(path.c_str(), &status), "read", path);
  if (!S_ISREG(status.st_mode)) throw Error(path + " is not a plain file");
  if (status.st_uid != top.st_uid || (status.st_mode & S_IWOTH) != 0 ||
      ((status.st_mode & S_IWGRP) != 0 && status.st_gid != top.st_gid))
    throw Error(path + " can be changed by others than root", "Give it to root, with mode 644.");
}

void check_secret(Rule rule) {
  const SecretEntry entry = SecretEntry::parse(rule.text);
  rule.text = entry.name();
  if (!entry.file.empty())
    throw rule.error("a container gets its stand-ins in variables, not in files", "Use env, and from.");
  if (std::ranges::all_of(entry.from,
                          [](const SecretEntry::Origin& origin) { return !origin.variable.empty(); })) {
    throw rule.error("a container has no caller whose variable could hold the value",
                     R"(Write from = { file = "/path/on/the/host" }, or a command.)");
  }
}

// Its grants would add nothing, and its author would think the container restricted.
void refuse_idle_hosts(const std::vector<Rule>& rules) {
  if (std::ranges::none_of(rules,
                           [](const Rule& rule) { return rule.origin.starts_with("preset container:"); }))
    return;
  for (const Rule& rule : rules) {
    if (rule.kind == RuleKind::kHttpAllow ||
        (rule.kind == RuleKind::kNetAllow && rule.text != "*" && names_a_host(rule)))
      throw rule.error("the preset `container` allows every host already",
                       "Extend `container-offline` in its place.");
  }
}

}  // namespace

void check_container_rule(const Rule& rule) {
  if (is_limit(rule.kind))
    throw rule.error("a container's limits are its engine's",
                     "Use --memory and the like, or the pod's resources.");
  switch (rule.kind) {
    case RuleKind::kCredential:
      return check_secret(rule);
    case RuleKind::kScreen:
    case RuleKind::kTools:
    case RuleKind::kAgent:
    case RuleKind::kMkdir:
    case RuleKind::kCgroup:
    case RuleKind::kSocketProxy:
      throw rule.error("a container's policy cannot have this key", "Remove it.");
    case RuleKind::kFollowLinks:
      if (rule.text == "true")
        throw rule.error("a container's grants follow no link", "Name the real paths.");
      return;
    default:
      break;
  }
  if (rule.text.find("${") != std::string::npos)
    throw rule.error("a container would choose its own variables, so its policy has none", "Spell it out.");
  if (is_relative(rule) ||
      (path_in(rule).starts_with('~') && !is_path_denial(rule.kind) && rule.kind != RuleKind::kRecord))
    throw rule.error("a container chooses its own working directory and home", "Give the full path.");
}

WrittenPolicy read_container_policy(const std::vector<std::string>& names) {
  WrittenPolicy written = read_policy(names, {.folder = std::filesystem::current_path(), .homes = {"/root"}});
  std::erase_if(written.rules, [](const Rule& rule) {
    try {
      check_container_rule(rule);
      return false;
    } catch (const Error&) {
      // Presets are written for workstations too.
      if (rule.is_from_preset()) return true;
      throw;
    }
  });
  refuse_idle_hosts(written.rules);
  return written;
}

std::string container_policy_path(const std::string& name) {
  if (name.empty() || name.size() > kMaxLayerNameBytes || !std::ranges::all_of(name, fits_in_layer_name) ||
      name.starts_with('.') || name.ends_with(".toml")) {
    throw Error(fmt::format("\"{:.80}\" is not the name of a policy", name),
                fmt::format("Name a file in {}/{}, without its folder and .toml.", kConfigurationFolder,
                            kContainersFolder));
  }
  return fmt::format("{}/{}/{}.toml", kConfigurationFolder, kContainersFolder, name);
}

WrittenPolicy read_named_container_policy(const std::string& name) {
  const std::string path = container_policy_path(name);
  if (!may_exist(path)) {
    throw Error(
        "there is no policy " + path,
        fmt::format(
            R"(Write it, starting from extends = ["container"], or name another in the annotation {}.)",
            kPolicyAnnotation));
  }
  require_administrators(path);
  WrittenPolicy written = read_container_policy({path});
  std::ranges::for_each(written.files, require_administrators);
  return written;
}

WrittenPolicy pause_policy(const std::string& program) {
  WrittenPolicy policy;
  for (const std::string& path : {escape_glob(program),
                                  {"/lib"},
                                  {"/lib64"},
                                  {"/usr/lib"},
                                  {"/usr/lib64"},
                                  {"/etc/ld.so.cache"},
                                  {"/dev/null"}})
    policy.rules.push_back({RuleKind::kRead, path, kBuiltIn, 1});
  return policy;
}

void require_namespace(const WrittenPolicy& policy, const std::string& pod_namespace) {
  const Rule* last = nullptr;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kNamespace) last = &rule;
  }
  const auto admits = [&](const Rule& rule) {
    return rule.kind == RuleKind::kNamespace && rule.source == last->source &&
           glob_matches(rule.text, pod_namespace);
  };
  if (last == nullptr || (!pod_namespace.empty() && std::ranges::any_of(policy.rules, admits))) return;
  throw last->error(pod_namespace.empty()
                        ? "this policy is only for pods"
                        : fmt::format("this policy is not for the namespace {:.80}", pod_namespace),
                    "Choose another, or list the namespace there.");
}

}  // namespace cordon
