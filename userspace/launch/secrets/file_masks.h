#pragma once

#include <map>
#include <string>

namespace cordon {

// In the confined child: has each copy seen in the place of its file, by a bind mount in namespaces of the
// child's own. This is only for convenience. The policy denies the files themselves.
void mount_masks(const std::map<std::string, std::string>& masks);

}  // namespace cordon
