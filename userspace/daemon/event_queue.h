#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "base/io.h"
#include "events/event.h"

namespace cordon {

// Events waiting for one reader. A slow reader holds nobody up: what does not fit is counted as lost.
class EventQueue {
 public:
  void push(const Event& event);
  std::vector<Event> take();
  // Readable while events wait.
  [[nodiscard]] int fd() const { return doorbell_.fd(); }

 private:
  std::mutex mutex_;
  std::vector<Event> events_;
  size_t total_bytes_ = 0;
  std::map<std::string, size_t> bytes_;   // by sandbox id
  std::map<std::string, Event> dropped_;  // by sandbox id
  Doorbell doorbell_;
};

}  // namespace cordon
