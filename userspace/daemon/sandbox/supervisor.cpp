#include "daemon/sandbox/supervisor.h"

#include <thread>

#include "daemon/questions/asking.h"
#include "daemon/sandbox/changes.h"
#include "daemon/sandbox/containers.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/resource_limits.h"
#include "kernel/log.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

class Supervisor {
 public:
  Supervisor(Daemon& daemon, SandboxPtr sandbox)
      : daemon_(daemon), held_(std::move(sandbox)), sandbox_(*held_) {}

  // No failure ends it, since the time limit and later guardrails depend on it.
  void run() {
    next_look_ = sandbox_.is_stale ? Clock::now() : time_of_next_look();
    while (!sandbox_.mailbox.is_closed()) {
      if (attempt("cannot be attended to", [this] { attend(); })) continue;
      wait_for(sandbox_.mailbox.fd(), POLLIN, 1s);
      sandbox_.mailbox.run_waiting();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr auto kNever = Clock::time_point::max();

  // A failure that repeats is logged once.
  bool attempt(const char* consequence, const std::function<void()>& step) try {
    step();
    failures_.erase(consequence);
    return true;
  } catch (const std::exception& error) {
    if (std::exchange(failures_[consequence], error.what()) != error.what())
      log(LOG_ERR, "{} {}: {}", sandbox_.record.info.name, consequence, error.what());
    return false;
  }

  // Renaming a folder above a mount changes the table too, and the kernel tells nobody of that.
  [[nodiscard]] Clock::time_point time_of_next_look() const {
    constexpr size_t kLooksPerSecond = 50;  // by all sandboxes together
    return Clock::now() + std::chrono::seconds(
                              1 + (sandbox_.is_attachment() ? 0 : daemon_.registry.size() / kLooksPerSecond));
  }

  [[nodiscard]] bool is_over() const {
    return !sandbox_.is_ready || sandbox_.outcome.timed_out ||
           (!sandbox_.is_attachment() && !sandbox_.launcher);
  }

  void attend() {
    if (sandbox_.is_ready && sandbox_.is_container() && !sandbox_.is_running()) return await_removal();
    if (is_over()) return end(daemon_, held_);
    revive_gateway();
    const std::optional<Process>& gateway = sandbox_.gateway.process;
    enum { kLauncher, kMailbox, kMounts, kInbox, kGateway, kErrands, kCount };
    std::array<pollfd, kCount> watched = {
        {{sandbox_.launcher ? sandbox_.launcher->pidfd() : -1, POLLIN, 0},
         {sandbox_.mailbox.fd(), POLLIN, 0},
         {sandbox_.mountinfo.get(), POLLPRI, 0},
         {sandbox_.inbox.fd(), POLLIN, 0},
         {gateway ? gateway->pidfd() : -1, POLLIN, 0},
         {sandbox_.is_container() ? sandbox_.errands.fd() : -1, POLLIN, 0}}};
    const auto next =
        std::min({next_look_, sandbox_.questions.next_look, deadline_of(sandbox_).value_or(kNever),
                  lacks_gateway(sandbox_) ? next_revival_ : kNever});
    wait_for(watched, std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now()));
    // After a mount the text can be the same and the filesystem another.
    sandbox_.is_stale |= watched[kMounts].revents != 0;
    if (watched[kLauncher].revents != 0)
      return sandbox_.is_container() ? await_removal() : end(daemon_, held_);
    if (watched[kErrands].revents != 0) withhold_suspects(daemon_, sandbox_);
    if (watched[kGateway].revents != 0) end_gateway(daemon_, sandbox_);
    if (watched[kMailbox].revents != 0) sandbox_.mailbox.run_waiting();
    if (sandbox_.mailbox.is_closed() || sandbox_.has_stopped) return;
    if (Clock::now() >= deadline_of(sandbox_).value_or(kNever)) return time_out(daemon_, sandbox_);
    const bool is_time = Clock::now() >= next_look_;
    if (is_time || watched[kMounts].revents != 0) look_around(is_time);
    // Under an attachment, one user's flood would otherwise become a second flood, of `lost`.
    const bool gathers = sandbox_.is_attachment() && !is_time;
    if (is_time || watched[kInbox].revents != 0)
      daemon_.dispatcher.deliver(sandbox_, gathers ? Dispatcher::Losses::kGather : Dispatcher::Losses::kTell);
    attempt("cannot attend to its questions", [this] { attend_to_questions(daemon_, sandbox_); });
  }

  // The kernel tells nobody when a cgroup goes.
  void await_removal() {
    stop_container(daemon_, sandbox_);
    for (auto pause = 20ms; !has_been_removed(sandbox_); pause = std::min(2 * pause, 1000ms)) {
      daemon_.dispatcher.deliver(sandbox_);
      wait_for(sandbox_.mailbox.fd(), POLLIN, pause);
      sandbox_.mailbox.run_waiting();
      if (sandbox_.mailbox.is_closed()) return;
    }
    end(daemon_, held_);
  }

  void look_around(bool is_time) {
    attempt("keeps its old mount table, so new filesystems are refused",
            [this] { follow_mounts(daemon_, sandbox_); });
    if (!is_time) return;
    attempt("keeps its old guardrails for now", [this] { follow_guardrails(daemon_, sandbox_); });
    attempt("cannot report its limits", [this] { report_limits(daemon_, sandbox_); });
    next_look_ = time_of_next_look();
  }

  // A gateway that keeps dying is started once a second.
  void revive_gateway() {
    if (!lacks_gateway(sandbox_) || Clock::now() < next_revival_) return;
    attempt("has no host names for now", [this] { start_gateway(daemon_, sandbox_, *sandbox_.revision()); });
    next_revival_ = Clock::now() + 1s;
  }

  Daemon& daemon_;
  const SandboxPtr held_;
  Sandbox& sandbox_;
  Clock::time_point next_look_;
  Clock::time_point next_revival_;
  std::map<const char*, std::string> failures_;
};

}  // namespace

void supervise(Daemon& daemon, const SandboxPtr& sandbox, std::function<void()> first) {
  std::packaged_task<void()> begin([&daemon, sandbox, first = std::move(first)] {
    try {
      if (first) first();
    } catch (const std::exception&) {
      end(daemon, sandbox);
      throw;
    }
  });
  const std::shared_future<void> begun = begin.get_future();
  std::thread([&daemon, sandbox, begin = std::move(begin)]() mutable {
    std::exchange(begin, {})();
    Supervisor(daemon, sandbox).run();
  }).detach();
  result_of(begun);
}

}  // namespace cordon
