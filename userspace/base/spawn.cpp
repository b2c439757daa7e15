#include "base/spawn.h"

#include <spawn.h>

#include "base/error.h"
#include "base/io.h"
#include "base/process.h"

namespace cordon {

std::vector<std::string> environment_entries(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

Captured capture(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                 Errors errors) {
  auto [ours, theirs] = make_socket_pair();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, theirs.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&files, errors == Errors::kCapture ? STDOUT_FILENO : STDIN_FILENO,
                                   STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&files, "/");
  pid_t child = 0;
  const int failure = posix_spawn(&child, command[0].c_str(), &files, nullptr, c_strings(command).data(),
                                  c_strings(environment_entries(variables)).data());
  posix_spawn_file_actions_destroy(&files);
  errno = failure;
  if (failure != 0) throw system_error("start", command[0]);
  theirs.reset();
  std::string text = read_all(ours.get(), "from " + command[0]);
  return {wait_for_exit(child), std::move(text)};
}

}  // namespace cordon
