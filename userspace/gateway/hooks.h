#pragma once

#include <optional>
#include <string>

#include "base/fd.h"
#include "policy/model/network_rules.h"

namespace cordon {

// Where a client meant to go.
struct Target {
  cordon_endpoint endpoint{};
  std::string name;  // the last that gave this address, if any
  // The layers of a nested client have judged the address alone, so the gateway must go to no other.
  bool is_nested = false;
  bool is_asked_of_proxy = false;
};

struct Refusal {
  cordon_op op = CORDON_OP_CONNECT;
  Ruling ruling;
  Target target;
  bool is_routine = false;
  uint64_t guardrail = 0;  // its id, if the ruling is its own
  std::string request;     // METHOD HOST[:PORT]/PATH, if it is about one
};

// The gateway's calls to the BPF programs on its cgroup.
class Hooks {
 public:
  Hooks();

  void admit(const Address& address, const std::string& name, const NameClasses& classes,
             uint32_t revision) const;
  void report(const cordon_endpoint& client, const Refusal& refusal) const;
  enum class Held { kWaiting, kAllowedOnce, kRefused };
  // Asks about a request, or goes on asking.
  [[nodiscard]] Held hold(const cordon_endpoint& client, const Refusal& refusal, uint64_t fingerprint,
                          uint32_t place) const;
  // Whether the sandbox's refusals become questions just now.
  [[nodiscard]] bool has_listener() const;
  // Nothing if the kernel no longer knows.
  static std::optional<Target> origin_of(int connection);

 private:
  Fd socket_;
};

}  // namespace cordon
