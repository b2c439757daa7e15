#pragma once

#include <map>
#include <string>

#include "policy/model/model.h"

namespace cordon {

// A runtime follows the image's symlinks to place a mount, so an image could take a volume away from the
// rules for its path, or put it under a grant. Throws if one has been moved, unless the policy treats all
// places alike. `volumes` holds each source by its destination.
void require_volumes_in_place(const Policy& policy, const std::map<std::string, std::string>& volumes,
                              const std::string& root);

}  // namespace cordon
