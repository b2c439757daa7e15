#pragma once

#include "daemon/administration.h"

namespace cordon {

// All of a running cordond. It is never destroyed, since its threads run until the process ends.
class Service {
 public:
  // Proves enforcement, and takes over from an earlier cordond. The caller holds the lock.
  Service();

  // Calls `on_ready` once callers are served. SIGHUP reloads, and SIGTERM and SIGINT end the process.
  [[noreturn]] void serve(const std::function<void()>& on_ready);
  // Ends every sandbox, takes every attachment and program off, and ends the process.
  [[noreturn]] void remove();

 private:
  void prove();
  [[noreturn]] void stop();

  const Programs programs_;
  Layers layers_{programs_};
  Marks marks_{programs_};
  const std::string cgroup_root_;
  std::optional<Recorder> recorder_;
  Registry registry_;
  std::optional<Dispatcher> dispatcher_;
  std::optional<Keeper> keeper_;
  std::optional<Attachments> attachments_;
  std::optional<Administration> administration_;
};

}  // namespace cordon
