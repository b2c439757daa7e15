#include "daemon/state/revision.h"

#include <fmt/ranges.h>

#include <atomic>

#include "base/text.h"

namespace cordon {

uint64_t new_memory_key() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

uint64_t new_admin_layer_id() { return std::stoull(random_hex(8), nullptr, 16) | uint64_t{1} << 63; }

size_t Revision::bytes() const {
  size_t total = LaunchContext{.policies = names}.bytes() + rules.bytes().size();
  if (facts.gateway_rules) total += facts.gateway_rules->bytes().size();
  for (const Guardrail& guardrail : guardrails) total += guardrail.rules->bytes();
  return total;
}

std::string Revision::describe() const {
  constexpr size_t kMaxNameBytes = 512;
  std::string text = fmt::format("policy {:.12}", facts.hash);
  if (!names.empty())
    text += fmt::format(" ({})", fmt::format("{}", fmt::join(names, ", ")).substr(0, kMaxNameBytes));
  for (const Guardrail& guardrail : guardrails)
    text += fmt::format(", {} {:.12}{}", guardrail.layer(), guardrail.rules->facts.hash,
                        guardrail.audit ? " (audit)" : "");
  return text;
}

}  // namespace cordon
