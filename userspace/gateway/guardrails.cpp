#include "gateway/guardrails.h"

#include <fmt/core.h>

#include <algorithm>

namespace cordon {

Guardrails::Guardrails(const std::vector<GuardrailRecord>& records) {
  for (const GuardrailRecord& record : records) {
    const Policy policy{record.rules};
    layers_.push_back({record, NetworkRules(policy), RequestRules(policy)});
  }
}

std::vector<Guardrails::Objection> Guardrails::denials(const std::function<Ruling(const Layer&)>& ask) const {
  std::vector<Objection> found;
  for (const Layer& layer : layers_) {
    const Ruling ruling = ask(layer);
    if (ruling.reason != CORDON_DENIED) continue;
    const GuardrailRecord& record = layer.record;
    found.push_back(
        {record.id, ruling, !record.audit,
         fmt::format("{}{}: {}", kGuardrailPrefix, record.name, record.rules.at(ruling.rule - 1).label())});
    if (!record.audit) break;
  }
  return found;
}

std::vector<Guardrails::Objection> Guardrails::objections(const Target& target) const {
  return denials([&target](const Layer& layer) {
    const Ruling ruling = target.name.empty() ? Ruling{} : layer.network.on_question(target.name);
    const bool is_by_address = ruling.reason != CORDON_DENIED && target.is_asked_of_proxy &&
                               !is_stand_in(address_of(target.endpoint));
    return is_by_address ? layer.network.on_address(target.endpoint) : ruling;
  });
}

std::vector<Guardrails::Objection> Guardrails::objections(const WebRequest& request) const {
  return denials([&request](const Layer& layer) { return layer.requests.judge(request, {CORDON_ALLOWED}); });
}

bool Guardrails::refuse(const std::string& name) const {
  const std::vector<Objection> found = objections(Target{.name = name});
  return !found.empty() && found.back().refuses;
}

bool Guardrails::have_rule_for(const std::string& host, uint16_t port, bool firmly) const {
  return std::ranges::any_of(layers_, [&](const Layer& layer) {
    return !(firmly && layer.record.audit) && layer.requests.has_rule_for(host, port);
  });
}

std::optional<std::pair<uint64_t, uint16_t>> Guardrails::recorder() const {
  for (const Layer& layer : layers_) {
    if (const uint16_t rule = layer.requests.recording_rule(); rule != 0)
      return std::pair(layer.record.id, rule);
  }
  return std::nullopt;
}

}  // namespace cordon
