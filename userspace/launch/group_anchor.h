#pragma once

#include "launch/sentinel.h"

namespace cordon {

// When a process group becomes orphaned while a member is stopped, the kernel hangs up every member, past
// all hooks. Under a service or a CI job the command could bring that about in the group that it shares
// with its caller. This leaves a child in that group and moves its parent out, so that it is never orphaned.
class GroupAnchor {
 public:
  GroupAnchor();
  GroupAnchor(const GroupAnchor&) = delete;
  GroupAnchor& operator=(const GroupAnchor&) = delete;
  ~GroupAnchor();

 private:
  Sentinel child_;
};

}  // namespace cordon
