#include "events/grants.h"

#include <set>

#include "base/paths.h"
#include "events/advice.h"
#include "events/reasons.h"
#include "policy/model/glob.h"
#include "policy/model/hazards.h"

namespace cordon {
namespace {

bool holds_much_else(const std::string& folder, const std::string& working_folder,
                     const std::vector<std::string>& homes) {
  static const std::set<std::string, std::less<>> kShared = {
      "/", "/home", "/mnt", "/media", "/run", "/var", "/etc", "/var/lib", "/run/user", "/run/media"};
  static const std::set<std::string, std::less<>> kSharedInHome = {
      "",           "/.config",   "/.cache",  "/.local", "/.local/share", "/.local/state", "/.local/bin",
      "/Documents", "/Downloads", "/Desktop", "/bin"};
  return kShared.contains(parent_path(folder)) || path_beneath(folder, "/dev") ||
         path_beneath(working_folder, folder) ||
         std::ranges::any_of(homes, [&folder](const std::string& home) {
           const auto rest = path_beneath(folder, home);
           return path_beneath(home, folder) || (rest && kSharedInHome.contains(*rest));
         });
}

// A page or a package comes with its neighbours. A write is allowed by itself, and so is what a rule asks
// about.
std::string rule_with_neighbours(const Event& request, const std::string& exact) {
  const bool reads = request.method() == "GET" || request.method() == "HEAD";
  const std::string folder = request.target.substr(0, request.target.rfind('/', request.target.size() - 2));
  if (!reads || request.rule != describe_reason(CORDON_NO_GRANT) || folder.find('/') == std::string::npos)
    return exact;
  return "GET,HEAD " + escape_glob(folder) + "/**";
}

}  // namespace

std::vector<std::string> grant_for(const Event& refusal, bool is_folder, const std::string& working_folder,
                                   const std::vector<std::string>& homes) {
  Event own = refusal;
  own.layer = kOwnLayer;
  // Or git would be offered a whole repository, which a worker may not look at.
  own.exe.clear();
  const Hint hint = hint_for(own);
  if (refusal.quiet || refusal.truncated || refusal.reason == CORDON_DENIED || hint.flags.empty()) return {};
  const std::string& flag = hint.flags[0].name;
  if (refusal.is(CORDON_OP_REQUEST)) return {flag, rule_with_neighbours(refusal, hint.flags[0].rule)};
  if (hint.flags[0].path.empty()) return {flag, hint.flags[0].rule};

  const std::string& path = refusal.blamed();
  if (!path.starts_with('/')) return {};
  const std::string folder = parent_path(path);
  const bool is_listing = is_folder && refusal.is(CORDON_OP_READ);
  const bool lacks_only_grant = refusal.reason == CORDON_NO_GRANT || refusal.reason == CORDON_NOT_OWN;
  if (lacks_only_grant && !is_listing && !holds_much_else(folder, working_folder, homes) &&
      (flag == "--write" ? write_hazard(folder) : read_hazard(folder)).empty())
    return {flag, rule_for(folder)};
  std::vector<std::string> grant = {flag, rule_for(path)};
  // A file that is replaced by way of a draft beside it.
  if (lacks_only_grant && !refusal.blames_destination && !refusal.destination.empty() &&
      parent_path(refusal.destination) == folder && write_hazard(refusal.destination).empty())
    grant.insert(grant.end(), {flag, rule_for(refusal.destination)});
  return grant;
}

}  // namespace cordon
