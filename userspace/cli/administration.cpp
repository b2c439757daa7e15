// The subcommands that only pass one request on: attach, detach, reload and metrics.
#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "launch/connection.h"
#include "launch/containers/container_reload.h"
#include "policy/load/admin_policy.h"

namespace cordon {
namespace {

int administer(const Message& request) {
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  const auto notes = ask<Notes>(channel, request);
  for (const std::string& line : notes.lines) fmt::print("{}\n", printable(line));
  print_warnings(notes.problems, "problem");
  return notes.problems.empty() ? 0 : 1;
}

}  // namespace

int attach_command(const Arguments& arguments) {
  AdminReading reading = read_admin_policy(CORDON_ATTACHMENT, arguments.choice.names);
  print_warnings(reading.warnings);
  reading.policy.name = arguments.name;
  reading.policy.cgroup = arguments.target;
  reading.policy.audit |= arguments.run.audit;
  return administer(AttachRequest{std::move(reading.policy)});
}

int detach_command(const Arguments& arguments) { return administer(DetachRequest{arguments.name}); }

int reload_command(const Arguments& /*arguments*/) {
  const int status = administer(ReloadRequest{});
  const std::vector<std::string> problems = reload_containers();
  print_warnings(problems, "problem");
  return problems.empty() ? status : 1;
}

int metrics_command(const Arguments& /*arguments*/) {
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  fmt::print("{}", ask<Status>(channel, StatusRequest{}).metrics);
  return 0;
}

}  // namespace cordon
