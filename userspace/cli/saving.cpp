#include "cli/saving.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "authoring/policy_file.h"
#include "authoring/toml_edit.h"
#include "base/text.h"
#include "cli/launch.h"
#include "compiler/review.h"
#include "launch/change.h"
#include "policy/import/policy_text.h"

namespace cordon {

Saving save_rules(const std::vector<Rule>& rules, const std::optional<Description>& sandbox,
                  const std::function<void()>& apply) {
  if (sandbox && sandbox->container)
    throw Error("a container's rules cannot be saved", "Leave out --save, or add them to its policy's file.");
  if (sandbox && sandbox->uid != getuid())
    throw Error("only the sandbox's own user can save its rules", "Leave out --save.");
  // A nested sandbox's launcher is confined, and could have claimed any home, folder or policy.
  if (sandbox && std::ranges::count(sandbox->layers, CORDON_SANDBOX, &Description::Layer::kind) > 1)
    throw Error("the rules of a nested sandbox cannot be saved", "Leave out --save.");
  const Context context = sandbox ? context_of(*sandbox) : Context::of_this_process();
  // A new file extends the policy that the sandbox was started with.
  const std::vector<std::string> started_with =
      sandbox ? sandbox->context.policies : std::vector<std::string>();
  const std::string path = project_policy_path(context);
  const bool is_own_format = !started_with.empty() && started_with != std::vector<std::string>{"srt"};
  const PolicyText first{.heading = {fmt::format("`cordon run` uses this policy in {}.", context.folder)},
                         .extends = is_own_format ? started_with : std::vector{fallback_policy(context)}};
  bool is_new = false;
  edit_policy_file(path, [&](const std::optional<std::string>& old) {
    is_new = !old;
    std::string text = old.value_or(to_toml(first));
    for (const Rule& rule : rules) text = with_rule(text, path, rule);
    apply();
    return text;
  });
  Saving saving{fmt::format("saved in {}{}", path,
                            is_new ? fmt::format(", which extends {}", fmt::join(first.extends, ", ")) : "")};
  if (!started_with.empty() && std::ranges::count(started_with, path) == 0)
    saving.notes = {
        "that policy is used by `cordon run` with no -p, which is not how this sandbox was started"};
  // In one file, a grant does not lift all that it does as a flag.
  const Policy saved = load_policy({}, context);
  saving.warnings = find_idle_rules(saved, Explainer(saved, MountTable::of_this_process()));
  Policy unfollowed = saved;
  std::erase_if(unfollowed.rules, [](const Rule& rule) { return rule.unfollowed_link.empty(); });
  std::ranges::move(find_risky_rules(unfollowed), std::back_inserter(saving.warnings));
  return saving;
}

void print_saving(const Saving& saving) {
  fmt::print(stderr, "cordon: {}\n", printable(saving.place));
  print_warnings(saving.notes, "note");
  print_warnings(saving.warnings);
}

}  // namespace cordon
