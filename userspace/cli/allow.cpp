#include <fmt/ranges.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/saving.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/privileges.h"

namespace cordon {
namespace {

// Nothing if the rules are only to be saved.
std::optional<Description> find_sandbox(const Arguments& arguments, const std::string& folder) {
  if (!arguments.name.empty()) return describe_sandbox(arguments.name);
  std::optional<Channel> channel = arguments.save ? try_connect() : connect_to_daemon();
  std::vector<SandboxInfo> found =
      channel ? ask<SandboxList>(*channel, ListRequest{}).sandboxes : std::vector<SandboxInfo>();
  std::erase_if(found, [](const SandboxInfo& info) { return info.uid != getuid() || info.container; });
  const auto is_elsewhere = [&folder](const SandboxInfo& info) { return !path_beneath(folder, info.folder); };
  if (arguments.save || !std::ranges::all_of(found, is_elsewhere)) std::erase_if(found, is_elsewhere);
  if (found.size() == 1) return describe_sandbox(found[0].id);
  if (found.empty() && arguments.save) return std::nullopt;
  if (found.empty())
    throw Error("you run no sandbox", "Add --save to keep the rules for the next run in this folder.");
  std::vector<std::string> names;
  std::ranges::transform(found, std::back_inserter(names), &SandboxInfo::name);
  throw Error(fmt::format("several sandboxes are running: {}", fmt::join(names, ", ")),
              "Name one: cordon allow NAME RULES");
}

}  // namespace

int allow_command(const Arguments& arguments) {
  if (arguments.choice.flags.empty())
    throw Error("no rule was given", "Write one as in: cordon allow --net example.com:443");
  if (!arguments.save || !arguments.name.empty()) start_daemon_if_root();
  // Root must not write where a user's links lead.
  if (arguments.save || arguments.name.empty()) become_invoking_user();
  const Context here = Context::of_this_process();
  const std::vector<Rule> rules = anchored_flags(arguments.choice.flags, here);
  const std::optional<Description> sandbox = find_sandbox(arguments, here.folder);
  const auto apply = [&] {
    std::vector<Rule> live = rules;
    if (arguments.save)
      std::erase_if(live, [&](const Rule& rule) { return sandbox && needs_new_start(rule, *sandbox); });
    if (!sandbox || live.empty())
      return print_warnings(check_rules(rules, sandbox ? context_of(*sandbox) : here));
    print_warnings(add_rules(sandbox->id, live));
    fmt::print(stderr, "cordon: added to {}\n", printable(sandbox->layers.at(0).name));
  };
  if (!arguments.save) {
    apply();
    return 0;
  }
  print_saving(save_rules(rules, sandbox, apply));
  return 0;
}

}  // namespace cordon
