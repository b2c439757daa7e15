#pragma once

#include <functional>
#include <optional>

#include "base/process.h"
#include "control/channel.h"
#include "host/cgroup.h"

namespace cordon {

inline constexpr int kExitCordonFailed = 125;

// A child process in a sandbox of its own, and the stream of its events.
class ConfinedProcess {
 public:
  using EventHandler = std::function<void(const Event&)>;

  // `body` runs in the child once the policy is proven to hold there, and gives its exit status. Of our
  // descriptors, only the request's `inherited` survive an exec.
  ConfinedProcess(StartRequest request, const std::function<int()>& body);
  ConfinedProcess(const ConfinedProcess&) = delete;
  ConfinedProcess& operator=(const ConfinedProcess&) = delete;
  // If it was never released, the child ends without running `body`.
  ~ConfinedProcess();

  void release();

  [[nodiscard]] const Process& process() const { return child_; }
  [[nodiscard]] const KillSwitch& kill_switch() const { return kill_switch_; }

  // Readable when an event waits. Negative while cordond is away.
  [[nodiscard]] int event_fd() const { return channel_ ? channel_->fd() : -1; }
  void read_event(const EventHandler& handler);
  // Takes the stream up again if cordond is back, or comes back in time.
  void reconnect(Timeout patience);

  // Ends the whole tree, and delivers the last events. False if cordond was not there to give them.
  bool finish(const EventHandler& handler);

 private:
  Process fork_child(const std::vector<int>& inherited, const std::function<int()>& body);
  void deliver(const Event& event, const EventHandler& handler);

  std::optional<Channel> channel_;
  Fd gate_;
  Process child_;
  Started started_;
  KillSwitch kill_switch_;
  uint64_t delivered_ = 0;
  uint64_t last_seq_ = 0;
};

}  // namespace cordon
