#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/counts.h"

namespace cordon::reporting {

// Each sandbox and attachment: what it ran, under which policy, and its counts.
class Sandboxes {
 public:
  void add(const Event& event);

  [[nodiscard]] std::string html(const Period& whole) const;

 private:
  struct Sandbox {
    std::string name;
    bool is_attached = false;
    Container container;
    std::string command;
    std::string place;
    std::optional<uint32_t> uid;
    std::string first_policy;
    std::string last_policy;
    Period policy_period;
    uint64_t policy_changes = 0;
    std::optional<uint64_t> final_total;
    Period period;
    Counts counts;
    uint64_t unconfined = 0;

    void add_notice(const Event& event);
    [[nodiscard]] std::string html(const std::string& id, const Period& whole) const;
  };

  std::map<std::string, Sandbox> by_id_;
  bool is_full_ = false;
};

}  // namespace cordon::reporting
