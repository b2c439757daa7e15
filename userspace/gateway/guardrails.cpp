#include "gateway/guardrails.h"

#include <fmt/core.h>

namespace cordon {

Guardrails::Guardrails(const std::vector<GuardrailRecord>& records) {
  for (const GuardrailRecord& record : records)
    guardrails_.emplace_back(record, NetworkRules(Policy{record.rules}));
}

std::vector<Guardrails::Objection> Guardrails::objections(const Target& target) const {
  std::vector<Objection> found;
  for (const auto& [record, rules] : guardrails_) {
    Ruling ruling = target.name.empty() ? Ruling{} : rules.on_question(target.name);
    if (ruling.reason != CORDON_DENIED && target.is_asked_of_proxy &&
        !is_stand_in(address_of(target.endpoint)))
      ruling = rules.on_address(target.endpoint);
    if (ruling.reason != CORDON_DENIED) continue;
    found.push_back(
        {record.id, ruling, !record.audit,
         fmt::format("{}{}: {}", kGuardrailPrefix, record.name, record.rules.at(ruling.rule - 1).label())});
    if (!record.audit) break;
  }
  return found;
}

bool Guardrails::refuse(const std::string& name) const {
  const std::vector<Objection> found = objections({.name = name});
  return !found.empty() && found.back().refuses;
}

}  // namespace cordon
