#pragma once

#include <set>

#include "authoring/touched_paths.h"
#include "policy/import/policy_text.h"
#include "policy/load/loader.h"
#include "protocol/event.h"

namespace cordon {

// Turns the events of one run into a policy under which the same command is refused nothing.
class Learner {
 public:
  // `extends` names the policy to start from.
  Learner(std::vector<std::string> extends, Context context);

  // Its paths are not this machine's, so none is looked at, and all are written in full.
  static Learner for_container(const std::string& base);

  // The policy to run the command under. It has a gateway, so that hosts are seen by their names.
  [[nodiscard]] PolicyChoice trial() const;

  // False if the event is taken care of by the new policy.
  bool hear(const Event& event);

  struct Lesson {
    PolicyText draft;
    std::vector<std::string> warnings;  // each is in the draft too
  };
  [[nodiscard]] Lesson conclude(const std::vector<std::string>& command, int status) const;

 private:
  explicit Learner(const std::string& base);

  bool hear_of_file(const Event& event);
  void hear_of_host(const Event& event);
  void note_written(const std::string& path);
  [[nodiscard]] std::string rule_for(const std::string& pattern) const;
  void add_grant(Lesson& lesson, RuleKind kind, const std::string& pattern, std::string_view risk = "") const;
  void add_protected_files(Lesson& lesson) const;

  std::vector<std::string> extends_;
  Context context_;
  std::vector<std::string> protections_;
  TouchedPaths paths_;
  std::set<std::string> protected_files_;
  std::set<std::string> resolved_names_;
  std::set<std::string> reached_names_;
  std::set<std::pair<RuleKind, std::string>> sockets_;
  std::set<std::string> refusals_;
  uint64_t lost_ = 0;
};

}  // namespace cordon
