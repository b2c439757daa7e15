#pragma once

#include "audit/recorder.h"
#include "control/messages.h"

namespace cordon {

struct Health {
  bool is_proven = false;
  int64_t tried_us = 0;  // when the proof was last tried
  bool is_released = false;
  std::vector<AdminLayerInfo> layers;
  size_t problems = 0;
  std::map<std::string, size_t> sandboxes;  // by their policy's hash
};

// In Prometheus's text format. Any user may read them, so they name no user, path or sandbox.
std::string format_metrics(const Health& health, const Recorder::Totals& totals);

// What a heartbeat says.
std::string describe_health(const Health& health);

}  // namespace cordon
