#pragma once

#include <string>
#include <string_view>

namespace cordon {

// A container's mountinfo, followed by the host's lines for the filesystems of its volumes. A file in a
// volume then has both its names. The image has only the container's.
std::string with_hosts_mounts(std::string_view containers, std::string_view hosts);

}  // namespace cordon
