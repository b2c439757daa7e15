// Writing down which repository on GitHub a checkout belongs to, so that a sandbox cannot choose where a
// later run may push.
#pragma once

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

// At the start of a run that may push. Throws if nobody but a sandbox has said where to.
void note_github_origin(const Policy& policy, const Context& context);
// Before a sandbox's change of it takes effect.
void note_former_origin(const std::string& git_folder, const std::string& origin);

}  // namespace cordon
