#include "policy/resolve/links.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/io.h"
#include "base/user_files.h"

namespace cordon {
namespace {

// An agent could swap its own state for a link, and the next run would grant what that leads to.
bool stops_before_last_name(const Rule& rule) {
  const bool is_state =
      rule.kind == RuleKind::kWrite || (rule.kind == RuleKind::kScratch && rule.text.starts_with('~'));
  return rule.kind == RuleKind::kMkdir || (is_state && rule.is_from_preset());
}

bool is_systems(const Link& link) {
  return link.is_roots && (geteuid() != 0 || parent_path(link.path) == "/");
}

bool is_doubtful(const Link& link, const Rule& rule, const Context& context) {
  if (rule.links == Links::kAll) return false;
  if (could_be_planted(link, context)) return true;
  if (rule.links == Links::kUnplanted) return false;
  return (context.folder != "/" && path_beneath(link.path, context.folder)) ||
         ((rule.kind == RuleKind::kWrite || rule.kind == RuleKind::kScratch) && !is_systems(link));
}

// A sandbox must not be able to fend a change off with a loop.
std::vector<std::string> resolve(const std::string& path, const Context& context) {
  return context.may_follow ? readings_despite_loops(path, context.links)
                            : resolve_links(path, context.links);
}

std::string granted_reading(Rule& rule, const std::string& path, const Context& context) {
  std::vector<std::string> readings = resolve(path, context);
  const std::vector<Link> links = links_among(readings);
  for (size_t index = 0; index < links.size(); index++) {
    if ((context.may_follow && !context.may_follow(rule, links[index], readings.back())) ||
        is_doubtful(links[index], rule, context)) {
      rule.unfollowed_link = links[index].path;
      return std::move(readings[index]);
    }
    if (context.followed_links != nullptr && rule.links != Links::kAll)
      context.followed_links->push_back(links[index]);
  }
  return std::move(readings.back());
}

}  // namespace

std::vector<std::string> readings_of(Rule& rule, const PatternParts& parts, const Context& context) {
  if (context.read_links) return context.read_links(rule, parts.literal);
  const std::string name = parts.literal.substr(parts.literal.rfind('/') + 1);
  if (stops_before_last_name(rule) && parts.rest.empty() && name != "." && name != "..")
    return {join_path(granted_reading(rule, parent_path(parts.literal), context), name)};
  if (is_path_denial(rule.kind)) return resolve(parts.literal, context);
  if (rule.kind == RuleKind::kQuiet || rule.kind == RuleKind::kAbsent)
    return {resolve(parts.literal, context).back()};
  return {granted_reading(rule, parts.literal, context)};
}

bool could_be_planted(const Link& link, const Context& context) {
  if (is_systems(link)) return false;
  const std::string& top = context.project.top.empty() ? context.folder : context.project.top;
  if (path_beneath(link.path, top) && !path_beneath(context.real_home, top)) return true;
  return std::ranges::any_of(context.writable_places,
                             [&link](const std::string& place) { return covers(place, link.path); });
}

bool could_be_written(const std::string& path, const Context& context) {
  return std::ranges::any_of(readings_despite_loops(path, nullptr), [&](const std::string& reading) {
    return could_be_planted({reading}, context);
  });
}

std::optional<std::string> resolve_unplanted(const std::string& path, const Context& context) try {
  std::vector<std::string> readings = resolve_links(path, context.links);
  for (const Link& link : links_among(readings)) {
    if (could_be_planted(link, context)) return std::nullopt;
  }
  return std::move(readings.back());
} catch (const Error&) {
  return std::nullopt;
}

std::optional<std::string> find_unplanted(const std::string& path, const Context& context) {
  return access(path.c_str(), F_OK) == 0 ? resolve_unplanted(path, context) : std::nullopt;
}

std::optional<std::string> read_unplanted(const std::string& path, const Context& context, size_t limit) {
  const std::optional<std::string> real = find_unplanted(path, context);
  return real ? read_without_links(*real, limit) : std::nullopt;
}

std::vector<std::string> readings_despite_loops(const std::string& path, LinkMemory* memory) try {
  return resolve_links(path, memory);
} catch (const Error&) {
  const std::string plain = std::filesystem::path(path).lexically_normal();
  return {plain.size() > 1 && plain.ends_with('/') ? parent_path(plain) : plain};
}

}  // namespace cordon
