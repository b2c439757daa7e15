#pragma once

#include <string>

#include "policy/context.h"
#include "policy/model.h"

namespace cordon {

// Some programs fail, or are refused at every start, unless they may use a file in home. Where the policy
// does not grant that file, this points their variable into the private folder `tmpdir` instead.
void add_detours(Environment& variables, const Policy& policy, const std::string& home,
                 const std::string& tmpdir);

}  // namespace cordon
