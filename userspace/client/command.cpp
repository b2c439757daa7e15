#include "client/command.h"

#include <algorithm>

#include "base/paths.h"
#include "base/process.h"
#include "client/detours.h"
#include "policy/environment.h"
#include "policy/glob.h"

namespace cordon {
namespace {

constexpr int kExitCannotRun = 126;
constexpr int kExitNotFound = 127;

}  // namespace

CommandEnvironment prepare_environment(const Policy& policy, const Context& context) {
  CommandEnvironment environment{context.variables, {}, context.variables.at(kTmpdirVariable)};
  environment.variables.erase(kTmpdirVariable);
  environment.variables.erase(kGitFolderVariable);
  environment.removed = remove_denied_variables(policy, environment.variables);
  const std::string pattern = escape_glob(environment.tmpdir);
  if (std::ranges::any_of(policy.rules, [&](const Rule& rule) {
        return rule.kind == RuleKind::kWrite && rule.pattern == pattern;
      })) {
    environment.variables["TMPDIR"] = environment.tmpdir;
    add_detours(environment.variables, policy, resolve_links(context.homes.front()).back(),
                environment.tmpdir);
  } else {
    environment.tmpdir.clear();
  }
  return environment;
}

int exec_command(const std::vector<std::string>& command, const Environment& variables) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(std::string(name).append("=").append(value));
  execvpe(command[0].c_str(), c_strings(command).data(), c_strings(entries).data());
  const Error error = system_error("run", command[0]);
  const bool is_missing = errno == ENOENT || errno == ENOTDIR;
  // execvp also answers EACCES when a folder in PATH merely cannot be searched.
  if (command[0].find('/') == std::string::npos && !find_on_path(command[0], F_OK)) {
    print_error("cordon", Error(command[0] + ": command not found"));
    return kExitNotFound;
  }
  print_error("cordon", error);
  return is_missing ? kExitNotFound : kExitCannotRun;
}

}  // namespace cordon
