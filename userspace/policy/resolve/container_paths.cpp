// Resolving a container's rules. Every file in it may be the work of its image or of an earlier start.
#include <algorithm>
#include <filesystem>

#include "base/accounts.h"
#include "base/paths.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "policy/load/admin_policy.h"
#include "policy/load/container_policy.h"
#include "policy/model/glob.h"
#include "policy/model/proxy.h"
#include "policy/resolve/implied_network_rules.h"
#include "policy/resolve/implied_rules.h"
#include "policy/resolve/resolve.h"

namespace cordon {
namespace {

// Where the DaemonSet puts cordon-runc.
constexpr const char* kNodeFolder = "/var/lib/cordon-node";

std::string plain(const std::string& path) {
  return join_path("/", std::filesystem::path(path + "/.").lexically_normal().parent_path().string());
}

// Kubernetes keeps a ConfigMap's or a Secret's files in a folder such as `..2026_01_02_03_04_05.6`, and makes
// another for each change.
std::string for_each_version(const std::string& pattern) {
  std::string general;
  for (const std::string& name : split(pattern, '/'))
    general +=
        "/" + (name.starts_with("..2") && name.find_first_not_of("._0123456789") == std::string::npos ? "..2*"
                                                                                                      : name);
  return general.empty() ? pattern : general;
}

class HostFiles {
 public:
  explicit HostFiles(const MountTable& containers) : containers_(containers) {}

  // Adds the rule for each place in the container that shows this path of the host's, or a part of it.
  void cover(Policy& policy, Rule rule, const std::string& path) const {
    cover_literally(policy, std::move(rule), resolve_links(path).back());
  }

  void cover_literally(Policy& policy, Rule rule, const std::string& path) const {
    const auto place = hosts_.locate(path);
    for (const std::string& name : place ? containers_.places_showing(*place) : std::vector<std::string>()) {
      rule.pattern = escape_glob(name);
      policy.rules.push_back(rule);
    }
  }

 private:
  const MountTable& containers_;
  const MountTable hosts_ = MountTable::of_this_process();
};

void add_secret(Policy& policy, const Rule& rule, const HostFiles& host) {
  Context context = hosts_context();
  context.read_links = [](const Rule& /*rule*/, const std::string& path) { return std::vector{path}; };
  for (Rule& resolved : resolve_rule(rule, context)) {
    if (resolved.kind != RuleKind::kDeny) {
      policy.rules.push_back(std::move(resolved));
      continue;
    }
    // A container's grant lifts what an earlier source denies only by naming it.
    resolved.source = 0;
    host.cover(policy, resolved, unescape_glob(resolved.pattern));
  }
}

void protect_host(Policy& policy, const WrittenPolicy& written, const HostFiles& host) {
  std::vector<std::string> sealed = {kConfigurationFolder, kStateFolder, kRunFolder, kNodeFolder};
  for (const char* name : {"cordon", "cordond", "cordon-runc", kGatewayName, kWorkerName, "../lib/cordon"})
    sealed.push_back(join_path(parent_path(own_program()), name));
  sealed.insert(sealed.end(), written.files.begin(), written.files.end());
  for (const std::string& path : sealed) host.cover(policy, {RuleKind::kSealed, path, kBuiltIn}, path);
  // Its root could read these, whatever their modes.
  for (const std::string& path : {std::string(kStateFolder), join_path(kRunFolder, "sandboxes"),
                                  join_path(kContainerStates, "private"), std::string(kContainerSecrets)})
    host.cover(policy, {RuleKind::kDeny, path, kBuiltIn}, path);
  // Users could plant links there.
  std::error_code missing;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator(kUsersRunFolders, missing)) {
    const std::string states = join_path(folder.string(), kUsersContainerStates);
    host.cover_literally(policy, {RuleKind::kSealed, states, kBuiltIn}, states);
    host.cover_literally(policy, {RuleKind::kDeny, states, kBuiltIn}, join_path(states, "private"));
  }
}

}  // namespace

std::vector<std::string> read_containers_links(const Rule& rule, const std::string& path,
                                               const std::string& root) try {
  constexpr ptrdiff_t kMaxReadings = 5;
  constexpr size_t kMaxBytes = 512;
  constexpr ptrdiff_t kMaxNames = 16;
  if (root.empty() || !is_path_denial(rule.kind)) return {plain(path)};
  std::vector<std::string> readings = resolve_links(path, root);
  std::erase_if(readings, [&path](const std::string& reading) {
    return reading == plain(path) || reading.size() > kMaxBytes ||
           std::ranges::count(reading, '/') > kMaxNames;
  });
  // The last is the file's real path.
  if (std::ssize(readings) > kMaxReadings) readings.erase(readings.begin(), readings.end() - kMaxReadings);
  readings.insert(readings.begin(), plain(path));
  return readings;
} catch (const Error&) {
  return {plain(path)};  // A loop leads to no file.
}

Context hosts_context() {
  return {.folder = "/",
          .homes = {find_account(getuid()).value_or(Account{.home = "/root"}).home},
          .variables = {{"PATH", "/usr/local/bin:/usr/bin:/bin"}},
          .real_home = "/root"};
}

Context container_context(const std::string& root, const std::string& home) {
  constexpr size_t kLongestHome = 256;
  Context context{.folder = "/", .homes = {"/root"}, .root = root};
  if (home.starts_with('/') && home != "/" && home != "/root" && home.size() <= kLongestHome)
    context.homes.push_back(home);
  context.read_links = [root](const Rule& rule, const std::string& path) {
    return read_containers_links(rule, path, root);
  };
  return context;
}

Policy resolve_container_policy(const WrittenPolicy& written, const Context& context,
                                const MountTable& mounts) {
  const HostFiles host(mounts);
  Policy policy;
  const auto add = [&](Rule rule, const std::string& text) {
    std::string written_text = std::exchange(rule.text, text);
    for (Rule& resolved : resolve_rule(std::move(rule), context)) {
      if (is_path_denial(resolved.kind)) resolved.pattern = for_each_version(resolved.pattern);
      if (text != written_text) resolved.text = written_text;
      policy.rules.push_back(std::move(resolved));
    }
  };
  for (const Rule& rule : written.rules) {
    if (rule.kind == RuleKind::kCredential) {
      add_secret(policy, rule, host);
    } else if (rule.kind == RuleKind::kAuditOnly || rule.kind == RuleKind::kNamespace) {
      policy.rules.emplace_back(rule).pattern = rule.text;
    } else {
      add(rule, rule.text);
      if (const std::string path = path_in(rule); path.starts_with('~'))
        add(rule, std::string(rule.text).replace(rule.text.size() - path.size(), 1, "/home/*"));
    }
  }
  // So that it is heard which names are wanted.
  if (policy.is_on(RuleKind::kAuditOnly))
    policy.rules.push_back(
        {.kind = RuleKind::kGuardedNames, .origin = kBuiltIn, .pattern = kEvenWithoutGrants});
  std::vector<Rule> added;
  if (policy.last(RuleKind::kProtect) != nullptr) add_unprotected_folders(added, policy);
  // From the start, since a question, a guardrail or a reload can bring a gateway later.
  std::ranges::move(rules_for_resolver(context), std::back_inserter(added));
  std::ranges::move(added, std::back_inserter(policy.rules));
  protect_host(policy, written, host);
  add_implied_network_rules(policy, context);
  check_size(policy);
  return policy;
}

}  // namespace cordon
