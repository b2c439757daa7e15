#include "policy/links.h"

#include <unistd.h>

#include <filesystem>

namespace cordon {
namespace {

// An agent could swap its own state for a link, and the next run would grant what that leads to.
bool stops_before_last_name(const Rule& rule) {
  const bool is_state =
      rule.kind == RuleKind::kWrite || (rule.kind == RuleKind::kScratch && rule.text.starts_with('~'));
  return rule.kind == RuleKind::kMkdir || (is_state && rule.is_from_preset());
}

// A repository may have brought it, or an earlier run have made it.
bool is_doubtful(const Link& link, const Rule& rule, const Context& context) {
  if (context.folder != "/" && path_beneath(link.path, context.folder)) return true;
  const bool is_systems = link.is_roots && (geteuid() != 0 || parent_path(link.path) == "/");
  return (rule.kind == RuleKind::kWrite || rule.kind == RuleKind::kScratch) && !is_systems;
}

std::vector<std::string> resolve(const std::string& path, const Context& context) try {
  return resolve_links(path, context.links);
} catch (const Error&) {
  // A loop leads to no file, and a sandbox must not be able to fend a change off with one.
  if (!context.may_follow) throw;
  const std::string plain = std::filesystem::path(path).lexically_normal();
  return {plain.size() > 1 && plain.ends_with('/') ? parent_path(plain) : plain};
}

}  // namespace

std::vector<std::string> readings_of(Rule& rule, const PatternParts& parts, const Context& context) {
  if (context.read_links) return context.read_links(rule, parts.literal);
  const std::string name = parts.literal.substr(parts.literal.rfind('/') + 1);
  if (stops_before_last_name(rule) && parts.rest.empty() && name != "." && name != "..") {
    return {join_path(resolve(parent_path(parts.literal), context).back(), name)};
  }
  std::vector<std::string> readings = resolve(parts.literal, context);
  if (is_path_denial(rule.kind)) return readings;
  if (rule.kind == RuleKind::kQuiet || (rule.follows_links && !context.may_follow)) return {readings.back()};
  const std::vector<Link> links = links_among(readings);
  for (size_t index = 0; index < links.size(); index++) {
    if ((!rule.follows_links && is_doubtful(links[index], rule, context)) ||
        (context.may_follow && !context.may_follow(rule, links[index], readings.back()))) {
      rule.unfollowed_link = links[index].path;
      return {readings[index]};
    }
  }
  return {readings.back()};
}

}  // namespace cordon
