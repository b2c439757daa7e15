#pragma once

#include "automaton/compiler.h"
#include "daemon/revision.h"
#include "kernel/layers.h"

namespace cordon {

// The guardrails as they were last loaded. It never changes.
struct GuardrailSet {
  std::vector<AdminPolicy> policies;
  std::vector<std::string> homes;
  std::string fault;  // why no sandbox may start, if a file has never been good

  // For a launcher. What a denial matched in `earlier` it goes on matching, and one that is the same keeps
  // its id.
  [[nodiscard]] std::vector<Guardrail> resolve(pid_t launcher, uid_t user,
                                               const std::vector<std::string>& claimed_homes,
                                               const std::vector<Guardrail>& earlier = {}) const;
  [[nodiscard]] std::vector<Rule> launch_rules() const;
  // A launcher may have looked for them before they were published.
  void require_launch_rules(const std::vector<Rule>& rules) const;
};

// A sandbox's own rules, with what a gateway needs if these guardrails deny names.
std::vector<Rule> with_gateway_for(const std::vector<Guardrail>& guardrails, std::vector<Rule> rules,
                                   bool only_audits);

Overseer compile_overseer(cordon_kind kind, uint64_t id, bool audit, const Policy& policy,
                          const MountTable& mounts, Bindings bindings);

// For a notice: the policy's names and hash, and each guardrail's.
std::string describe_policy(const Revision& revision);

}  // namespace cordon
