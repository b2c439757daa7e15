#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "control/messages.h"
#include "policy/network_rules.h"

namespace cordon {

struct Revision;
using RevisionPtr = std::shared_ptr<const Revision>;

// One guardrail, resolved for one sandbox.
struct Guardrail {
  uint64_t id = 0;
  std::string name;
  bool audit = false;
  RevisionPtr rules;

  static Guardrail from(GuardrailRecord record);
  [[nodiscard]] GuardrailRecord record() const;
  [[nodiscard]] std::string layer() const { return std::string(kGuardrailPrefix) + name; }
};

// One state of a sandbox's policy. It never changes, so any thread may keep it.
struct Revision {
  // Throws for a wrong rule, and past a limit: the client may be anyone's program.
  Revision(uint32_t revision_number, std::vector<Rule> rules, std::vector<std::string> policy_names,
           std::vector<Guardrail> its_guardrails = {});
  Revision(const Revision&) = delete;
  Revision& operator=(const Revision&) = delete;
  ~Revision() = default;

  // A gateway takes one too.
  [[nodiscard]] size_t slots() const { return gateway_rules ? 2 : 1; }
  [[nodiscard]] size_t layers() const { return slots() + guardrails.size(); }
  [[nodiscard]] size_t bytes() const;

  uint32_t number;
  Policy policy;
  std::vector<std::string> names;  // that -p gave
  std::vector<const Rule*> quiet_rules;
  std::optional<NetworkRules> gateway_rules;  // if it needs a gateway
  std::vector<Guardrail> guardrails;          // an outermost sandbox has them for all that are in it
  std::vector<const Rule*> recording_rules;
  std::string hash;
};

// SHA-256 of the rules as written, so that one policy has one hash in any folder and on any machine.
std::string hash_of(const std::vector<Rule>& rules);

// For cordon_layer::id.
uint64_t new_overseer_id();
inline bool is_overseer(uint64_t id) { return id >> 63 != 0; }

// The rules after a change. What was sealed stays so, since a replaced policy's files may be used again. A
// denial that stays keeps what it matched, since the sandbox may have removed a link that led there.
std::vector<Rule> changed_rules(const Policy& old, std::vector<Rule> given, bool replaces);

}  // namespace cordon
