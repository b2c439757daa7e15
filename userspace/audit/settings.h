#pragma once

#include <chrono>
#include <string>

namespace cordon {

struct Retention {
  std::chrono::milliseconds max_age = std::chrono::days(90);
  uint64_t max_bytes = uint64_t{2} << 30;
  uint64_t max_user_bytes = 512 << 20;
};

enum class Journalled { kNone, kRefusals, kAll };

// Where events go, from cordond.toml.
struct Settings {
  bool stores = true;
  Retention retention;
  Journalled journalled = Journalled::kRefusals;
  uint64_t journal_rate = 100;  // entries a second, for each user
  std::string ocsf_file;
  uint64_t ocsf_max_bytes = 256 << 20;
  std::string metrics_file = "/run/cordon/metrics.prom";
  std::chrono::milliseconds heartbeat = std::chrono::minutes(1);
};

// Throws, with the line, for the first thing wrong.
Settings read_settings(std::string_view text, const std::string& name);

}  // namespace cordon
