#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "policy/network_rules.h"

namespace cordon {

// One state of a sandbox's policy. It never changes, so any thread may keep it.
struct Revision {
  // Throws for a wrong rule, and past a limit: the client may be anyone's program.
  Revision(uint32_t revision_number, std::vector<Rule> rules, std::vector<std::string> policy_names);
  Revision(const Revision&) = delete;
  Revision& operator=(const Revision&) = delete;
  ~Revision() = default;

  // A gateway takes one too.
  [[nodiscard]] size_t slots() const { return gateway_rules ? 2 : 1; }
  [[nodiscard]] size_t bytes() const;

  uint32_t number;
  Policy policy;
  std::vector<std::string> names;  // that -p gave
  std::vector<const Rule*> quiet_rules;
  std::optional<NetworkRules> gateway_rules;  // if it needs a gateway
};

using RevisionPtr = std::shared_ptr<const Revision>;

// The rules after a change. What was sealed stays so, since a replaced policy's files may be used again. A
// denial that stays keeps what it matched, since the sandbox may have removed a link that led there.
std::vector<Rule> changed_rules(const Policy& old, std::vector<Rule> given, bool replaces);

}  // namespace cordon
