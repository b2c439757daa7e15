#pragma once

#include "policy/import/translation.h"

namespace cordon {

// Of all of a policy's entries, since one endpoint can narrow another on the same host.
void add_openshell_endpoints(Translation& policy, const std::vector<JsonSetting>& settings);

}  // namespace cordon
