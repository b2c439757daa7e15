#include "kernel/event_ring.h"

#include <bpf/libbpf.h>

#include <cstring>
#include <unordered_map>

#include "base/error.h"

namespace cordon {

struct EventRing::Batch {
  std::vector<KernelEvent> events;
  std::unordered_map<std::string, size_t> positions;
  size_t bytes = 0;
};

EventRing::EventRing(const Programs& programs)
    : ring_(ring_buffer__new(programs.map("events"), receive, this, nullptr), ring_buffer__free) {
  if (!ring_) throw system_error("open the event ring");
}

int EventRing::fd() const { return ring_buffer__epoll_fd(ring_.get()); }

int EventRing::receive(void* ring, void* data, size_t size) {
  Batch& batch = *static_cast<EventRing*>(ring)->batch_;
  const std::string_view record(static_cast<const char*>(data), size);
  const auto [entry, is_new] = batch.positions.try_emplace(
      std::string(record.substr(sizeof(cordon_event::boot_time_ns))), batch.events.size());
  if (is_new) {
    KernelEvent& event = batch.events.emplace_back();
    std::memcpy(&event.head, data, sizeof(event.head));
    std::string_view rest = record.substr(sizeof(event.head));
    for (size_t text = 0; text < event.texts.size(); text++) {
      event.texts.at(text) = rest.substr(0, event.head.length[text]);
      rest.remove_prefix(event.texts.at(text).size());
    }
  }
  batch.events[entry->second].count++;
  batch.events[entry->second].bytes += size;
  batch.bytes += size;
  // A negative value makes libbpf stop after this record. A flood would otherwise never let it return.
  return batch.bytes < CORDON_RING_BYTES / 4 ? 0 : -EAGAIN;
}

std::vector<KernelEvent> EventRing::take() {
  Batch batch;
  batch_ = &batch;
  ring_buffer__consume(ring_.get());
  batch_ = nullptr;
  return std::move(batch.events);
}

}  // namespace cordon
