#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "base/io.h"
#include "kernel/event_ring.h"

namespace cordon {

// One sandbox's events between the ring and their decoding. The hooks bound its size: they count these as
// unread.
class Inbox {
 public:
  void push(KernelEvent event) {
    const std::lock_guard lock(mutex_);
    if (events_.empty()) doorbell_.ring();
    events_.push_back(std::move(event));
  }

  std::vector<KernelEvent> take() {
    const std::lock_guard lock(mutex_);
    doorbell_.clear();
    return std::exchange(events_, {});
  }

  // Readable while events wait.
  [[nodiscard]] int fd() const { return doorbell_.fd(); }

 private:
  std::mutex mutex_;
  std::vector<KernelEvent> events_;
  Doorbell doorbell_;
};

}  // namespace cordon
