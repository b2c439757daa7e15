#pragma once

#include <functional>

#include "gateway/hooks.h"
#include "policy/model/request_rules.h"
#include "protocol/messages.h"

namespace cordon {

// What guardrails deny that the kernel cannot see: host names, requests, and addresses that a proxy is asked
// for.
class Guardrails {
 public:
  struct Objection {
    uint64_t guardrail;
    Ruling ruling;
    bool refuses;
    std::string text;
  };

  explicit Guardrails(const std::vector<GuardrailRecord>& records);

  // In the guardrails' order, up to the first that does not only audit.
  [[nodiscard]] std::vector<Objection> objections(const Target& target) const;
  [[nodiscard]] std::vector<Objection> objections(const WebRequest& request) const;
  [[nodiscard]] bool refuse(const std::string& name) const;
  // With `firmly`, one that only audits does not count.
  [[nodiscard]] bool have_rule_for(const std::string& host, uint16_t port, bool firmly = false) const;
  // The id and the rule of the first that wants allowed requests reported.
  [[nodiscard]] std::optional<std::pair<uint64_t, uint16_t>> recorder() const;

 private:
  struct Layer {
    GuardrailRecord record;
    NetworkRules network;
    RequestRules requests;
  };

  [[nodiscard]] std::vector<Objection> denials(const std::function<Ruling(const Layer&)>& ask) const;

  std::vector<Layer> layers_;
};

}  // namespace cordon
