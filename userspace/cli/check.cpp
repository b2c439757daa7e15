#include <fmt/core.h>

#include "automaton/review.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/privileges.h"

namespace cordon {

int check_command(const Arguments& arguments) try {
  const std::string& policy = arguments.target;
  become_invoking_user();
  const Policy loaded = load_policy({{policy}, {}}, Context::of_this_process());
  const std::vector<std::string> warnings = find_doubtful_rules(loaded);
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
