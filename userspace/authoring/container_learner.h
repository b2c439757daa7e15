#pragma once

#include "authoring/learner.h"

namespace cordon {

// Turns the stored events of a container that was only audited into a policy that extends its own.
class ContainerLearner {
 public:
  explicit ContainerLearner(Event start);

  void hear(Event event);
  [[nodiscard]] Learner::Lesson conclude() const;

 private:
  Event start_;
  Learner learner_;
  bool was_enforced_ = false;
};

}  // namespace cordon
