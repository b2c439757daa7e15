#include "authoring/container_learner.h"

#include "events/reasons.h"
#include "policy/load/container_policy.h"

namespace cordon {
namespace {

// The store keeps only its words. A written rule has decided if they are none of Cordon's.
cordon_reason reason_of(const Event& event) {
  if (event.reason != CORDON_ALLOWED) return event.reason;
  for (int reason = 0; reason < CORDON_REASON_COUNT; reason++) {
    if (describe_reason(static_cast<cordon_reason>(reason)) == event.rule)
      return static_cast<cordon_reason>(reason);
  }
  return CORDON_DENIED;
}

}  // namespace

ContainerLearner::ContainerLearner(Event start)
    : start_(std::move(start)),
      learner_(Learner::for_container(container_policy_path(start_.container.policy))) {}

void ContainerLearner::hear(Event event) {
  if (event.is_notice() || event.is_question()) return;
  event.reason = reason_of(event);
  was_enforced_ |=
      event.has_decision() && event.decision == CORDON_DECISION_DENY && event.reason == CORDON_NO_GRANT;
  // What its policy denies or protects stays so.
  if (event.decision == CORDON_DECISION_AUDIT &&
      (event.reason == CORDON_DENIED || event.reason == CORDON_PROTECTED_NAME))
    event.decision = CORDON_DECISION_DENY;
  learner_.hear(event);
}

Learner::Lesson ContainerLearner::conclude() const {
  Learner::Lesson lesson = learner_.conclude(start_.argv, 0);
  if (was_enforced_)
    lesson.warnings.emplace_back("its policy was enforced; with audit.only = true, what it wants is learned");
  std::erase_if(lesson.draft.entries,
                [](const PolicyText::Entry& entry) { return entry.rule.kind == RuleKind::kFollowLinks; });
  lesson.draft.add(RuleKind::kAuditOnly, "false");
  return lesson;
}

}  // namespace cordon
