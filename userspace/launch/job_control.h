#pragma once

#include <csignal>
#include <mutex>
#include <optional>

#include "base/process.h"

namespace cordon {

// While a thread holds it, the launcher does not stop with its child.
std::mutex& stop_barrier();

// Makes the launcher stand in for its child: signals sent to it reach the child, and it stops when the child
// does. Both stay in the caller's process group, so the terminal treats the child as it would any command.
class JobControl {
 public:
  // Holds signals back from here on.
  // Unless it `relays`, it only waits for the child.
  explicit JobControl(bool relays);

  // In the child: puts back what the caller of cordon had set.
  void restore() const;

  [[nodiscard]] int fd() const { return signals_.get(); }
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }
  // Handles the waiting signals. Gives the child's status, as a shell would, once it has ended.
  [[nodiscard]] std::optional<int> relay(const Process& child);

 private:
  bool relays_;
  bool was_stopped_ = false;
  sigset_t original_mask_{};
  struct sigaction original_child_action_ {};
  Fd signals_;
};

}  // namespace cordon
