#pragma once

#include <sys/xattr.h>

#include <cerrno>
#include <string>

#include "layout.h"

namespace cordon {

// Whether the hooks know this very file, and not a symlink's target, as some sandbox's own.
inline bool is_made_by_sandbox(const std::string& path) {
  return lgetxattr(path.c_str(), CORDON_OWN_ATTRIBUTE, nullptr, 0) < 0 && errno == EEXIST;
}

}  // namespace cordon
