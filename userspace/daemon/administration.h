#pragma once

#include "daemon/attachments.h"
#include "daemon/keeper.h"
#include "daemon/metrics.h"

namespace cordon {

// Keeps the machine under what /etc/cordon says, and tells how it stands. Thread-safe.
class Administration {
 public:
  // `prove` throws unless enforcement works.
  Administration(Oversight oversight, const Registry& registry, Dispatcher& dispatcher, Recorder& recorder,
                 Keeper& keeper, Attachments& attachments, std::function<void()> prove);

  // These give the problems. Only the second ends a release.
  std::vector<std::string> load();
  std::vector<std::string> reload();

  std::string attach(AdminPolicy policy);
  void detach(const std::string& name) { attachments_.detach(name); }
  [[nodiscard]] Status status();
  // Call it once a second, from one thread.
  void tick();

 private:
  using Clock = std::chrono::steady_clock;

  void follow_release();
  [[nodiscard]] std::pair<Status, Health> inspect();
  void beat();
  void write_metrics();

  const Oversight oversight_;
  const Registry& registry_;
  Dispatcher& dispatcher_;
  Recorder& recorder_;
  Keeper& keeper_;
  Attachments& attachments_;
  const std::function<void()> prove_;

  std::mutex loading_;
  std::atomic<bool> is_released_ = false;
  std::mutex mutex_;
  std::vector<std::string> file_problems_;
  std::string proof_failure_;
  std::string metrics_failure_;
  int64_t proof_tried_us_ = now_us();
  std::optional<Clock::time_point> last_beat_;
  Clock::time_point next_metrics_;
};

// Lifts every guardrail and attachment until `cordon reload` or a reboot, whether or not cordond runs.
void release_oversight();

}  // namespace cordon
