#include "launch/group_anchor.h"

#include "base/error.h"
#include "layout.h"

namespace cordon {

GroupAnchor::GroupAnchor() : child_(CORDON_ANCHOR_NAME) {
  checked(setpgid(0, 0), "leave the caller's process group");
}

// Its exit from within the group would itself orphan that. Moving out first hangs nobody up.
GroupAnchor::~GroupAnchor() { child_.leave_process_group(); }

}  // namespace cordon
