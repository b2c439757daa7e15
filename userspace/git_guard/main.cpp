// Stands in front of git on a sandbox's PATH. git goes on when one file of a checkout is refused, and the
// next commit would undo that file's change. So this tries each file first. It guards against mistakes: the
// hooks do not depend on it.
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "base/paths.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "git_guard/forecast.h"
#include "git_guard/trials.h"

namespace cordon {
namespace {

constexpr const char* kExecPath = "GIT_EXEC_PATH";

GitCall without_alias(const Repository& repository, GitCall call) {
  if (has_word("switch checkout merge pull rebase reset cherry-pick revert stash worktree submodule",
               call.command))
    return call;
  GitCall meant = parse_git_call(split(repository.line({"config", "alias." + call.command}), ' '));
  meant.arguments.insert(meant.arguments.end(), call.arguments.begin(), call.arguments.end());
  return meant;
}

void require_writable(const Words& files, const std::string& command) {
  constexpr size_t kMostNamed = 5;
  std::string refused;
  size_t count = 0;
  for (const std::string& file : files) {
    if (may_write(file)) continue;
    refused += (count++ == 0 ? "" : ", ") + file;
    if (count == kMostNamed) break;
  }
  if (count == 0) return;
  throw Error(fmt::format("git {} has changed nothing, since the sandbox may not write {}", command, refused),
              "Allow that with --write, or do this outside the sandbox.");
}

// Whatever goes wrong here, git is still run.
Forecast prepare(const std::string& git, GitCall& call, const std::string& own_folder) try {
  const Repository repository(git, call.options);
  call = without_alias(repository, call);
  // Only its fetch can tell what it will merge. It starts that merge from this folder.
  if (call.command == "pull") setenv(kExecPath, own_folder.c_str(), 0);
  return forecast(repository, call.command, call.arguments);
} catch (const std::exception&) {
  return {};
}

// What comes earlier on PATH may be a wrapper that has started us.
std::string real_git(const std::string& own_folder) {
  const char* given = std::getenv("PATH");
  const std::string path = given != nullptr ? given : "";
  const size_t own = (":" + path + ":").find(":" + own_folder + ":");
  if (given != nullptr) setenv("PATH", without_folder(path, own_folder).c_str(), 1);
  const std::string folders = (own != std::string::npos ? path.substr(own) : "") + ":/usr/bin:/bin:" + path;
  for (const std::string& folder : split(without_folder(folders, own_folder), ':')) {
    std::string git = folder + "/git";
    if (struct stat status{};
        stat(git.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(git.c_str(), X_OK) == 0)
      return git;
  }
  return "git";
}

int run_git(int argc, char** argv) {
  const std::string own_folder = parent_path(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  if (const char* folder = std::getenv(kExecPath); folder != nullptr && folder == own_folder)
    unsetenv(kExecPath);
  std::string git = real_git(own_folder);
  if (GitCall call = parse_git_call(Words(argv + 1, argv + argc)); may_change_tree(call.command)) {
    const Forecast expected = prepare(git, call, own_folder);
    require_writable(expected.files, call.command);
    for (const std::string& folder : expected.empty_folders) make_own_if_empty(folder);
  }
  argv[0] = git.data();
  execvp(argv[0], argv);
  print_error("cordon", system_error("run", git));
  return 127;
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) try {
  return cordon::run_git(argc, argv);
} catch (const std::exception& error) {
  cordon::print_error("cordon", error);
  return 1;
}
