// The part of SandboxSettings that fits allowRead's globs to Cordon's precedence. srt turns a glob into the
// paths that exist, and each of those reopens what it names. Here a glob lifts only a denial that it repeats.
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "base/paths.h"
#include "base/text.h"
#include "policy/import/sandbox_settings.h"
#include "policy/model/glob.h"
#include "policy/resolve/resolve.h"

namespace cordon {
namespace {

using Globs = std::vector<std::string>;

struct Denial {
  const Rule* rule;
  Globs globs;
  bool is_final;  // nothing beneath it can be reopened by a glob
};

// Where a grant with this rule's text leads.
Globs globs_of(Rule rule, const Context& context) {
  rule.kind = RuleKind::kRead;
  rule.links = Links::kFewest;
  return split(resolve_rule(std::move(rule), context).at(0).pattern, '/');
}

// Whether `wide` is sure to match every name that `narrow` does.
bool includes_glob(const std::string& wide, const std::string& narrow) {
  if (wide == kAnyDepth || narrow == kAnyDepth) return false;
  return wide == narrow || wide == "*" ||
         (!has_wildcard(narrow) && glob_matches(wide, unescape_glob(narrow)));
}

// The part of the grant that lies beneath the denial, if only the grant's wildcards lead there.
std::optional<Globs> part_beneath(const Globs& grant, const Globs& denial) {
  if (grant.size() <= denial.size()) return std::nullopt;
  const auto rest = grant.begin() + std::ssize(denial);
  if (std::none_of(grant.begin(), rest, has_wildcard) ||
      !std::equal(grant.begin(), rest, denial.begin(), includes_glob))
    return std::nullopt;
  return Globs(rest, grant.end());
}

}  // namespace

void SandboxSettings::fit_reopening_globs(const Context& context) {
  const auto is_glob = [](const Rule& rule) { return has_wildcard(rule.text); };
  const size_t glob_count = std::ranges::count_if(imported_.reopened, is_glob);
  if (glob_count == 0) return;
  std::vector<Denial> denials;
  for (const Rule& rule : imported_.rules) {
    if (rule.kind != RuleKind::kDeny) continue;
    // After a wildcard, srt takes /** to deny each file beneath by itself.
    const bool is_each_file = rule.text.ends_with("/**") && has_wildcard(parent_path("/" + rule.text));
    const bool is_firm = rule.origin.find("filesystem.denyRead") == std::string::npos;
    if (!is_each_file && !is_firm) {
      denials.push_back({&rule, globs_of(rule, context), false});
      continue;
    }
    for (const Rule& reading : resolve_rule(rule, context))
      denials.push_back({&rule, split(reading.pattern, '/'), true});
  }
  if (glob_count * denials.size() > kMaxComparisons) throw too_many_to_compare(imported_.reopened.front());

  std::vector<Rule> narrowed;
  for (const Rule& grant : imported_.reopened) {
    const Globs globs = is_glob(grant) ? globs_of(grant, context) : Globs();
    for (const Denial& denial : denials) {
      const std::optional<Globs> rest = part_beneath(globs, denial.globs);
      if (!rest || denial.is_final || std::equal(denial.globs.begin(), denial.globs.end(), globs.begin()))
        continue;
      if (narrowed.size() == kMaxRules) throw too_many_to_compare(grant);
      std::string folder = denial.rule->text;
      while (folder.ends_with('/') || folder.ends_with("/**")) folder.resize(folder.rfind('/'));
      narrowed.push_back(grant);
      narrowed.back().text = fmt::format("{}/{}", folder, fmt::join(*rest, "/"));
    }
  }
  std::ranges::move(narrowed, std::back_inserter(imported_.reopened));

  std::erase_if(imported_.reopened, [&](const Rule& grant) {
    const Globs globs = is_glob(grant) ? globs_of(grant, context) : Globs();
    const auto denial = std::ranges::find_if(denials, [&globs](const Denial& each) {
      return each.is_final && part_beneath(globs, each.globs) &&
             std::equal(each.globs.begin(), each.globs.end(), globs.begin());
    });
    if (denial != denials.end()) warn_left_out(grant, *denial->rule);
    return denial != denials.end();
  });
}

}  // namespace cordon
