#include "client/command.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/paths.h"
#include "base/process.h"
#include "base/spawn.h"
#include "client/detours.h"
#include "policy/environment.h"
#include "policy/glob.h"

namespace cordon {

CommandEnvironment prepare_environment(const Policy& policy, const Context& context) {
  CommandEnvironment environment{context.variables, {}, context.variables.at(kTmpdirVariable)};
  for (const char* name : {kTmpdirVariable, kGitFolderVariable, kFolderVariable})
    environment.variables.erase(name);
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
  set_variables(policy, environment.variables);
  return environment;
}

void make_folders(const Policy& policy) {
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kMkdir && mkdir(unescape_glob(rule.pattern).c_str(), S_IRWXU) != 0 &&
        errno != EEXIST)
      throw rule.error(system_error("make it").what(), "Make the folder above it first.");
  }
}

Setting setting_of(const Context& context, std::vector<std::string> policies) {
  return {context.homes, context.variables.at(kTmpdirVariable), context.variables.at(kGitFolderVariable),
          std::move(policies)};
}

int exec_command(const std::vector<std::string>& command, const Environment& variables) {
  execvpe(command[0].c_str(), c_strings(command).data(), c_strings(environment_entries(variables)).data());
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
