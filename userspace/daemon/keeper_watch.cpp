// The part of Keeper that runs in each sandbox's own thread.
#include <spdlog/spdlog.h>

#include <thread>

#include "base/text.h"
#include "daemon/keeper.h"
#include "daemon/limiter.h"

namespace cordon {

using Clock = std::chrono::steady_clock;

void Keeper::keep_gateway_running(Sandbox& sandbox) {
  const std::lock_guard lock(sandbox.change);
  const RevisionPtr revision = sandbox.revision();
  if (sandbox.final_count || (sandbox.gateway && !sandbox.gateway->has_ended())) return;
  if (revision->gateway_rules) {
    gateways_.start(sandbox, *revision);
  } else if (sandbox.gateway_cgroup) {
    gateways_.end(sandbox);
  }
}

Fd Keeper::revive_gateway(Sandbox& sandbox) {
  try {
    keep_gateway_running(sandbox);
  } catch (const std::exception& error) {
    spdlog::warn("{} has no host names for now: {}", sandbox.record.info.name, printable(error.what()));
  }
  const std::lock_guard lock(sandbox.change);
  return sandbox.gateway ? Fd(fcntl(sandbox.gateway->pidfd(), F_DUPFD_CLOEXEC, 0)) : Fd();
}

void Keeper::try_guardrails(Sandbox& sandbox) {
  const bool is_first_try = sandbox.tried_guardrails.load() != guardrails_.load();
  try {
    follow_guardrails(sandbox);
  } catch (const std::exception& error) {
    if (is_first_try)
      spdlog::error("{} keeps its old guardrails for now: {}", sandbox.record.info.name,
                    printable(error.what()));
  }
}

void Keeper::report_limits(Sandbox& sandbox) {
  for (Event& event : new_limit_events(sandbox, layers_[*sandbox.slot]))
    dispatcher_.report(sandbox, std::move(event));
}

// True once its time is up.
bool Keeper::check_limits(Sandbox& sandbox) {
  const std::lock_guard lock(sandbox.change);
  if (sandbox.final_count) return false;
  report_limits(sandbox);
  if (Clock::now() < deadline_of(sandbox).value_or(Clock::time_point::max())) return false;
  sandbox.timed_out = true;
  dispatcher_.report(sandbox, limit_event(sandbox, RuleKind::kTime, 1));
  return true;
}

// Returns when its launcher has gone, its time is up, or it has been ended.
void Keeper::attend(Sandbox& sandbox) {
  // Renaming a folder above a mount changes the table too, and the kernel tells nobody of that.
  const auto time_of_next_look = [this] {
    constexpr size_t kLooksPerSecond = 50;  // by all sandboxes together
    return Clock::now() + std::chrono::seconds(1 + registry_.size() / kLooksPerSecond);
  };
  constexpr auto kNever = Clock::time_point::max();
  auto next_look = sandbox.mounts_fingerprint != 0 ? time_of_next_look() : Clock::now();
  auto deadline = deadline_of(sandbox).value_or(kNever);
  Fd gateway;
  auto next_revival = Clock::now();
  while (sandbox.launcher) {
    if (!gateway && Clock::now() >= next_revival) {
      gateway = revive_gateway(sandbox);
      // A gateway that keeps dying is started once a second.
      next_revival = sandbox.revision()->gateway_rules ? Clock::now() + std::chrono::seconds(1) : kNever;
    }
    enum { kLauncher, kEnded, kMounts, kInbox, kGateway, kRevised, kCount };
    std::array<pollfd, kCount> watched = {{{sandbox.launcher->pidfd(), POLLIN, 0},
                                           {sandbox.ended.fd(), POLLIN, 0},
                                           {sandbox.mountinfo.get(), POLLPRI, 0},
                                           {sandbox.inbox.fd(), POLLIN, 0},
                                           {gateway.get(), POLLIN, 0},
                                           {sandbox.revised.fd(), POLLIN, 0}}};
    const auto next = std::min({next_look, deadline, gateway ? kNever : next_revival});
    wait_for(watched, std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now()));
    if (watched[kLauncher].revents != 0 || watched[kEnded].revents != 0) return;
    if (watched[kGateway].revents != 0) gateway.reset();
    if (watched[kRevised].revents != 0) {
      sandbox.revised.clear();
      try_guardrails(sandbox);
      gateway.reset();
      next_revival = Clock::now();
      deadline = deadline_of(sandbox).value_or(kNever);
    }
    if (Clock::now() >= std::min(next_look, deadline) && check_limits(sandbox)) return;
    if (watched[kMounts].revents != 0 || Clock::now() >= next_look) {
      // After a mount the text can be the same and the filesystem another.
      follow_mounts(sandbox, watched[kMounts].revents != 0);
      try_guardrails(sandbox);
      next_look = time_of_next_look();
    }
    if (watched[kInbox].revents != 0) dispatcher_.deliver(sandbox);
  }
}

void Keeper::watch_over(const SandboxPtr& sandbox) {
  std::thread([this, sandbox] {
    try {
      attend(*sandbox);
      end(sandbox);
    } catch (const std::exception& error) {
      spdlog::error("cannot end {}: {}", sandbox->record.info.name, printable(error.what()));
    }
  }).detach();
}

}  // namespace cordon
