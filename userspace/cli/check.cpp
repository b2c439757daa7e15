#include <fmt/core.h>

#include <algorithm>

#include "automaton/review.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/privileges.h"

namespace cordon {

int check_command(const std::string& policy) try {
  become_invoking_user();
  const Policy loaded = load_policy({{policy}, {}}, Context::of_this_process());
  const Explainer explainer(loaded, MountTable::of_this_process());
  std::vector<std::string> warnings = find_risky_rules(loaded);
  std::ranges::move(find_idle_rules(loaded, explainer), std::back_inserter(warnings));
  std::ranges::move(find_weak_network_rules(loaded), std::back_inserter(warnings));
  for (const std::string& warning : warnings) fmt::print("warning: {}\n", printable(warning));
  fmt::print("{} is valid{}\n", printable(policy),
             warnings.empty()
                 ? ""
                 : fmt::format(", with {} warning{}", warnings.size(), warnings.size() == 1 ? "" : "s"));
  return 0;
} catch (const Error& error) {
  print_error("cordon", error);
  return 1;
}

}  // namespace cordon
