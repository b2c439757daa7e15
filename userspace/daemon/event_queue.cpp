#include "daemon/event_queue.h"

namespace cordon {

void EventQueue::push(const Event& event) {
  // Each sandbox has its own share, so that one's flood does not cost another's event.
  constexpr size_t kShareBytes = 4 << 20;
  constexpr size_t kMaxBytes = 32 << 20;
  constexpr size_t kMaxSandboxes = CORDON_MAX_SANDBOXES;
  const std::lock_guard lock(mutex_);
  if (total_bytes_ < kMaxBytes && bytes_[event.sandbox_id] < kShareBytes) {
    const size_t bytes = sizeof(event) + event.target.size() + event.destination.size() + event.name.size() +
                         event.exe.size() + event.rule.size() + (event.argv.empty() ? 0 : +CORDON_TEXT_BYTES);
    bytes_[event.sandbox_id] += bytes;
    total_bytes_ += bytes;
    events_.push_back(event);
  } else {
    // A reader may stall for weeks. Past some number of sandboxes, their losses are counted together.
    const bool has_own_count = dropped_.size() < kMaxSandboxes || dropped_.contains(event.sandbox_id);
    Event& lost = dropped_[has_own_count ? event.sandbox_id : ""];
    lost = lost_event(has_own_count ? event : Event{.host = event.host},
                      event.count + (lost.op.empty() ? 0 : lost.count));
  }
  doorbell_.ring();
}

std::vector<Event> EventQueue::take() {
  const std::lock_guard lock(mutex_);
  doorbell_.clear();
  for (auto& entry : dropped_) events_.push_back(std::move(entry.second));
  dropped_.clear();
  bytes_.clear();
  total_bytes_ = 0;
  return std::exchange(events_, {});
}

}  // namespace cordon
