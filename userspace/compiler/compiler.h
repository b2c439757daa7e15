#pragma once

#include <map>

#include "base/mounts.h"
#include "compiler/table.h"
#include "policy/model/model.h"

namespace cordon {

// What ties a table to the running kernel. `check` and `why` leave it empty.
struct Bindings {
  std::map<uint32_t, uint32_t> serials;  // by device
  bool is_admin_layer = false;           // it is a guardrail's or an attachment's
};

// Throws if the policy is past a limit.
Table compile(const Policy& policy, const MountTable& mounts, const Bindings& bindings = {});

}  // namespace cordon
