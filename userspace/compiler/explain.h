#pragma once

#include <string>

#include "compiler/table.h"
#include "policy/model/model.h"

namespace cordon {

enum class Question { kRead, kWrite, kExec, kConnect, kListen, kUnix, kVariable, kRequest };

struct Answer {
  bool allowed = false;
  const Rule* rule = nullptr;
  cordon_reason reason = CORDON_ALLOWED;
  // Set when a thing that is the sandbox's own would get the other answer.
  bool ownership_decides = false;
  std::string_view note;
  // If this is all that stands in the way, the launcher's screening of the file decides.
  enum class Screening { kNone, kByContent, kByName } screening = Screening::kNone;
};

// Answers from the same table that the kernel would get.
class Explainer {
 public:
  Explainer(const Policy& policy, MountTable mounts, cordon_kind kind = CORDON_SANDBOX);

  // A path is absolute and free of symlinks. It need not exist.
  [[nodiscard]] Answer ask(Question question, const std::string& target) const;
  [[nodiscard]] cordon_state state_of(const std::string& path) const;
  [[nodiscard]] const MountTable& mounts() const { return mounts_; }

 private:
  [[nodiscard]] Answer ask_table(Question question, const std::string& target) const;
  [[nodiscard]] Answer ask_path(Question question, const std::string& target,
                                const cordon_state& state) const;
  [[nodiscard]] Answer ask_read(const std::string& path, const cordon_state& state) const;
  [[nodiscard]] Answer ask_write(const std::string& path, const cordon_state& state) const;
  [[nodiscard]] Answer ask_secrecy(const Answer& otherwise, const std::string& path,
                                   const cordon_state& state, bool changes) const;
  [[nodiscard]] Answer ask_connect(const std::string& target) const;
  [[nodiscard]] Answer ask_request(const std::string& method_and_url) const;
  [[nodiscard]] Answer ask_listen(const std::string& target) const;
  [[nodiscard]] Answer ask_variable(const std::string& name) const;
  [[nodiscard]] Answer ask_unix(const std::string& target, const cordon_state& state) const;
  [[nodiscard]] Answer refusal(const std::string& path, const cordon_state& state, uint16_t rule) const;
  [[nodiscard]] const Rule* closest_rule(const std::string& path,
                                         std::initializer_list<RuleKind> kinds) const;

  const Policy& policy_;
  MountTable mounts_;
  cordon_kind kind_;
  Table table_;
};

}  // namespace cordon
