#include "launch/containers/container_reload.h"

#include <fmt/core.h>

#include <csignal>

#include "base/accounts.h"
#include "base/text.h"
#include "host/unprivileged.h"
#include "launch/connection.h"
#include "launch/containers/container_changes.h"

namespace cordon {
namespace {

using Clock = std::chrono::steady_clock;

std::vector<SandboxInfo> running_containers() {
  Channel channel = connect_to_daemon();
  std::vector<SandboxInfo> found = ask<SandboxList>(channel, ListRequest{}).sandboxes;
  std::erase_if(found,
                [](const SandboxInfo& info) { return info.container.policy.empty() || info.has_stopped; });
  return found;
}

std::vector<std::string> refresh_those_of(uid_t user, const std::vector<SandboxInfo>& containers) {
  std::vector<std::string> problems;
  for (const SandboxInfo& info : containers) {
    if (info.uid != user) continue;
    std::string problem;
    try {
      problem = refresh_container(info.id);
    } catch (const std::exception& error) {
      if (std::ranges::count(running_containers(), info.id, &SandboxInfo::id) != 0)
        problem = fmt::format("keeps its earlier policy: {}", error.what());
    }
    if (!problem.empty()) problems.push_back(fmt::format("the container {} {}", info.name, problem));
  }
  return problems;
}

// A rootless container's state is its user's to forge, and its secrets must be that user's to read.
class RefreshAsUser {
 public:
  RefreshAsUser(uid_t user, const std::vector<SandboxInfo>& containers)
      : user_(user), said_(memory_file("problems", "")), child_(checked(fork(), "fork")) {
    if (child_ != 0) return;
    try {
      setsid();
      const Fd nowhere = open_file("/dev/null", O_RDWR);
      for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);
      give_up_root(user, find_account(user).value_or(Account{.gid = kNobody}).gid);
      for (const std::string& problem : refresh_those_of(user, containers))
        write_all(said_.get(), printable(problem) + "\n", "the problems");
      _exit(0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }

  // Its user can stop it, or hold it in a filesystem where not even SIGKILL reaches.
  [[nodiscard]] std::vector<std::string> problems_by(Clock::time_point deadline) const {
    constexpr size_t kMostBytes = 1 << 20;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    const bool has_ended = wait_for(Process::open(child_).pidfd(), POLLIN, std::max(left, {}));
    if (!has_ended) kill(child_, SIGKILL);
    if (!has_ended || wait_for_exit(child_) != 0)
      return {fmt::format("the containers of user {} may keep their earlier policies", user_)};
    return split(reread(said_.get(), "the problems", kMostBytes), '\n');
  }

 private:
  uid_t user_;
  Fd said_;
  pid_t child_;
};

}  // namespace

std::vector<std::string> reload_containers() {
  const std::vector<SandboxInfo> containers = running_containers();
  // These start first, while this process has seen no secret.
  std::map<uid_t, RefreshAsUser> others;
  for (const SandboxInfo& info : containers) {
    if (info.uid != 0) others.try_emplace(info.uid, info.uid, containers);
  }
  const Clock::time_point deadline = Clock::now() + std::chrono::minutes(2);
  std::vector<std::string> problems = refresh_those_of(0, containers);
  for (const auto& [user, refresh] : others)
    std::ranges::move(refresh.problems_by(deadline), std::back_inserter(problems));
  return problems;
}

}  // namespace cordon
