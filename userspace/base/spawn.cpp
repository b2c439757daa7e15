#include "base/spawn.h"

#include <spawn.h>

#include <csignal>
#include <gsl/util>

#include "base/error.h"
#include "base/io.h"

namespace cordon {

namespace {

void add_variable(Environment& variables, std::string_view entry) {
  const size_t equals = entry.find('=');
  if (equals != std::string_view::npos) variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

}  // namespace

Environment environment_of(const std::vector<std::string>& entries) {
  Environment variables;
  for (const std::string& entry : entries) add_variable(variables, entry);
  return variables;
}

Environment current_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; entry++) add_variable(variables, *entry);
  return variables;
}

std::vector<std::string> environment_entries(const Environment& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

Process spawn(const Spawn& what) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const auto free_files = gsl::finally([&files] { posix_spawn_file_actions_destroy(&files); });
  // From copies, so that moving one into place cannot replace another.
  const auto count = static_cast<int>(what.descriptors.size());
  std::vector<Fd> copies;
  for (int place = 0; place < count; place++) {
    const Fd nothing = what.descriptors[place] == -1 ? open_file("/dev/null", O_RDWR) : Fd();
    const int given = nothing ? nothing.get() : what.descriptors[place];
    copies.emplace_back(
        checked(fcntl(given, F_DUPFD_CLOEXEC, count), "use descriptor", std::to_string(given)));
    posix_spawn_file_actions_adddup2(&files, copies.back().get(), place);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, count);
  posix_spawn_file_actions_addchdir_np(&files, what.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (what.has_own_session ? POSIX_SPAWN_SETSID : 0));
  pid_t child = 0;
  errno = posix_spawn(&child, what.program.c_str(), &files, &attributes, c_strings(what.command).data(),
                      c_strings(environment_entries(what.variables)).data());
  if (errno != 0) throw system_error("start", what.command.at(0));
  return Process::open(child);
}

Captured capture(const std::vector<std::string>& command, const Environment& variables, Errors errors) {
  auto [ours, theirs] = make_socket_pair();
  const Process child = spawn(
      {command[0], command, variables, {-1, theirs.get(), errors == Errors::kCapture ? theirs.get() : -1}});
  theirs.reset();
  std::string text = read_all(ours.get(), "from " + command[0]);
  return {wait_for_exit(child.pid()), std::move(text)};
}

}  // namespace cordon
