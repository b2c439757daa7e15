#include "daemon/event_queue.h"

namespace cordon {

void EventQueue::push(const Event& event) {
  // Each sandbox has its own share, so that one's flood does not cost another's event.
  constexpr size_t kShareBytes = 4 << 20;
  constexpr size_t kMaxEvents = 50000;
  const std::lock_guard lock(mutex_);
  size_t& bytes = bytes_[event.sandbox_id];
  if (bytes < kShareBytes && events_.size() < kMaxEvents) {
    bytes += sizeof(event) + event.target.size() + event.destination.size() + event.exe.size() +
             event.rule.size() + (event.argv.empty() ? 0 : +CORDON_TEXT_BYTES);
    events_.push_back(event);
  } else {
    Event& lost = dropped_[event.sandbox_id];
    lost = lost_event(event, event.count + (lost.op.empty() ? 0 : lost.count));
  }
  doorbell_.ring();
}

std::vector<Event> EventQueue::take() {
  const std::lock_guard lock(mutex_);
  doorbell_.clear();
  for (auto& entry : dropped_) events_.push_back(std::move(entry.second));
  dropped_.clear();
  bytes_.clear();
  return std::exchange(events_, {});
}

}  // namespace cordon
