#pragma once

#include <functional>
#include <optional>

#include "base/process.h"
#include "host/cgroup.h"
#include "launch/screener.h"
#include "protocol/channel.h"

namespace cordon {

inline constexpr int kExitTimedOut = 124;
inline constexpr int kExitCordonFailed = 125;

// A child process in a sandbox of its own, and the stream of its events.
class ConfinedProcess {
 public:
  using EventHandler = std::function<void(const Event&)>;

  // `body` runs in the child once the policy is proven to hold there, and gives its exit status. Of our
  // descriptors, only the request's `inherited` survive an exec.
  ConfinedProcess(StartRequest request, const Policy& policy, Screener screener,
                  const std::function<int()>& body, std::string_view vault = {});
  ConfinedProcess(const ConfinedProcess&) = delete;
  ConfinedProcess& operator=(const ConfinedProcess&) = delete;
  // If it was never released, the child ends without running `body`.
  ~ConfinedProcess();

  void release();

  [[nodiscard]] const Process& process() const { return child_; }
  [[nodiscard]] const KillSwitch& kill_switch() const { return kill_switch_; }

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return started_.name; }
  [[nodiscard]] bool is_connected() const { return channel_.has_value(); }
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  // After finish(): who used `cordon kill` on it, if anyone did.
  [[nodiscard]] const std::string& ended_by() const { return ended_by_; }

  // Waits until one of `others` is ready or an event has been delivered, and may return sooner. While cordond
  // is away, this waits for it to come back, and keeps the time limit.
  void attend(std::span<pollfd> others, Timeout timeout, const EventHandler& handler);

  // Ends the whole tree, and delivers the last events. False if cordond was not there to give them.
  bool finish(const EventHandler& handler);

 private:
  Process fork_child(const std::vector<int>& inherited, const std::function<int()>& body);
  void note(Started started);
  void read_event(const EventHandler& handler);
  void answer(const ScreenRequest& request);
  void answer(const VetRequest& request);
  void reconnect(Timeout patience);
  void deliver(const Event& event, const EventHandler& handler);

  Screener screener_;
  std::optional<Channel> channel_;
  Fd proxy_logins_;  // from which the next cordond can take them too
  Fd gate_;
  Process child_;
  std::string id_;
  Started started_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  bool has_timed_out_ = false;
  std::string ended_by_;
  KillSwitch kill_switch_;
  uint64_t delivered_ = 0;
  uint64_t last_seq_ = 0;
};

}  // namespace cordon
