#include <fmt/core.h>

#include <filesystem>

#include "base/names.h"
#include "base/text.h"
#include "cli/commands.h"
#include "compiler/compiler.h"
#include "compiler/review.h"
#include "launch/privileges.h"
#include "policy/load/admin_policy.h"
#include "policy/load/container_policy.h"

namespace cordon {

namespace {

// By --as, or else by the file's folder.
bool is_meant_as(const Arguments& arguments, std::string_view kind, const char* folder) {
  if (!arguments.format.empty()) return arguments.format == kind;
  return std::filesystem::absolute(arguments.target).parent_path().filename() == folder;
}

void check_container_policy(const std::string& name) {
  const MountTable mounts({{.device = 1, .root = "/", .point = "/", .type = "overlay"}});
  compile(resolve_container_policy(read_container_policy({name}), container_context("", ""), mounts), mounts);
}

std::vector<std::string> check_admin_policy(cordon_kind kind, const std::string& name) {
  const AdminReading reading = read_admin_policy(kind, {name});
  if (!reading.policy.cgroup.empty()) check_cgroup_path(reading.policy.cgroup);
  compile(resolve_admin_policy(kind, reading.policy, {"", every_home("")}), MountTable::of_this_process(),
          {.is_admin_layer = true});
  return reading.warnings;
}

}  // namespace

int check_command(const Arguments& arguments) try {
  const std::string& policy = arguments.target;
  std::vector<std::string> warnings;
  if (is_meant_as(arguments, "container", kContainersFolder)) {
    check_container_policy(policy);
  } else if (is_meant_as(arguments, "guardrail", kGuardrailsFolder)) {
    warnings = check_admin_policy(CORDON_GUARDRAIL, policy);
  } else if (is_meant_as(arguments, "attachment", kAttachmentsFolder)) {
    warnings = check_admin_policy(CORDON_ATTACHMENT, policy);
  } else {
    become_invoking_user();
    warnings = find_doubtful_rules(load_policy({{policy}, {}}, Context::of_this_process()));
  }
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
