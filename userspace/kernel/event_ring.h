#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "kernel/programs.h"
#include "layout.h"

struct ring_buffer;

namespace cordon {

// One event as the kernel sent it, with its exact repeats folded in.
struct KernelEvent {
  cordon_event head{};
  std::array<std::string, CORDON_TEXT_COUNT> texts;
  uint64_t count = 0;
  uint64_t bytes = 0;
};

// The reading end of the ring buffer. Not thread-safe.
class EventRing {
 public:
  explicit EventRing(const Programs& programs);

  // Readable while events wait.
  [[nodiscard]] int fd() const;
  // Takes a bounded batch, oldest first.
  std::vector<KernelEvent> take();

 private:
  struct Batch;
  static int receive(void* ring, void* data, size_t size);

  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  Batch* batch_ = nullptr;
};

}  // namespace cordon
