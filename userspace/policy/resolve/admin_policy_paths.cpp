// Resolving an administrator's rules for every user at once.
#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>

#include "policy/load/admin_policy.h"
#include "policy/load/container_policy.h"
#include "policy/model/recording.h"
#include "policy/resolve/implied_network_rules.h"
#include "policy/resolve/implied_rules.h"
#include "policy/resolve/resolve.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

// Of the path, or of the nearest folder above it that exists.
uid_t owner_of(std::string path, const std::string& root) {
  struct stat status {};
  while (lstat((root + path).c_str(), &status) != 0 && path != "/") path = parent_path(path);
  return status.st_uid;
}

// A user's link must not widen a grant, nor turn a denial on what others need. So only a denial follows it,
// and only to that user's own files.
std::vector<std::string> read_links(const Rule& rule, const std::string& path, const Viewpoint& viewpoint) {
  if (viewpoint.is_container) return read_containers_links(rule, path, viewpoint.root);
  std::vector<std::string> readings;
  try {
    readings = resolve_links(path, viewpoint.root);
  } catch (const Error&) {
    // A loop leads to no file, and a user must not be able to break the policy with one.
    return {join_path("/", fs::path(path + "/.").lexically_normal().parent_path().string())};
  }
  const bool denies = is_path_denial(rule.kind);
  const std::vector<Link> links = links_among(readings, viewpoint.root);
  const uid_t system = links.empty() ? 0 : owner_of("/", viewpoint.root);
  const auto users = std::ranges::find_if(
      links, [system](const Link& link) { return link.owner != 0 && link.owner != system; });
  std::vector<std::string> taken(readings.begin(), readings.begin() + (users - links.begin()) + 1);
  if (!denies) return {taken.back()};
  // Nor may it make the policy too large to compile.
  constexpr size_t kMaxBytes = 512;
  constexpr ptrdiff_t kMaxNames = 16;
  const std::string& target = readings.back();
  if (users != links.end() && target.size() <= kMaxBytes && std::ranges::count(target, '/') <= kMaxNames &&
      (users->owner == viewpoint.user || owner_of(target, viewpoint.root) == users->owner))
    taken.push_back(target);
  return taken;
}

// `~` is each of the homes. A denial also covers homes that are made later.
std::vector<Rule> resolve_for_all(const Rule& rule, Context& context, const Viewpoint& viewpoint) {
  const std::string path = rule.kind == RuleKind::kRecord ? parse_recording(rule.text).path : rule.text;
  if (!path.starts_with('~')) return resolve_rule(rule, context);
  const bool is_grant = !is_path_denial(rule.kind) && rule.kind != RuleKind::kRecord;
  std::set<std::string> homes(viewpoint.homes.begin(), viewpoint.homes.end());
  if (!is_grant) homes.insert(viewpoint.claimed_homes.begin(), viewpoint.claimed_homes.end());
  std::vector<Rule> resolved;
  for (const std::string& home : homes) {
    context.homes = {home};
    std::ranges::move(resolve_rule(rule, context), std::back_inserter(resolved));
  }
  if (is_grant) return resolved;
  Rule for_any = rule;
  for_any.text.replace(rule.text.size() - path.size(), 1, "/home/*");
  for (Rule& later : resolve_rule(for_any, context)) resolved.emplace_back(std::move(later)).text = rule.text;
  return resolved;
}

}  // namespace

std::vector<std::string> every_home(const std::string& root) {
  constexpr uid_t kFirstPerson = 1000;
  std::set<std::string> homes = {"/root"};
  std::error_code failure;
  for (fs::directory_iterator entry(root + resolve_links("/home", root).back(), failure);
       !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    homes.insert(join_path("/home", entry->path().filename().string()));
  }
  homes.erase("/home/lost+found");
  // A service's home may be / or /usr/sbin.
  static std::mutex enumeration;
  const std::lock_guard lock(enumeration);
  setpwent();
  while (const passwd* account = getpwent()) {
    const std::string home = account->pw_dir;
    if (account->pw_uid >= kFirstPerson && home.starts_with('/') && owner_of(home, root) == account->pw_uid)
      homes.insert(home);
  }
  endpwent();
  return {homes.begin(), homes.end()};
}

Policy resolve_admin_policy(cordon_kind kind, const AdminPolicy& policy, const Viewpoint& viewpoint) {
  Context context{.folder = "/",
                  .homes = {"/root"},
                  .resolver = resolver_settings_beneath(viewpoint.root),
                  .root = viewpoint.root};
  context.read_links = [&viewpoint](const Rule& rule, const std::string& path) {
    return read_links(rule, path, viewpoint);
  };
  Policy resolved;
  for (const Rule& rule : policy.rules) {
    std::ranges::move(resolve_for_all(rule, context, viewpoint), std::back_inserter(resolved.rules));
    if (resolved.rules.size() > kMaxRules) {
      throw rule.error(fmt::format("with ~ standing for {} homes, the policy holds more than {} rules",
                                   viewpoint.homes.size(), kMaxRules),
                       "Write /home/* in its place.");
    }
  }
  std::vector<Rule> added;
  add_unprotected_folders(added, resolved);
  std::ranges::move(added, std::back_inserter(resolved.rules));
  if (kind == CORDON_ATTACHMENT && (judged_operations(kind, resolved) >> CORDON_OP_CONNECT & 1) != 0) {
    add_implied_network_rules(resolved, context);
    // What it covers may be the very service that keeps the resolver's files.
    std::erase_if(resolved.rules, [](const Rule& rule) { return rule.kind == RuleKind::kSealed; });
  } else {
    add_name_server_rules(resolved, context);
  }
  check_size(resolved);
  return resolved;
}

}  // namespace cordon
