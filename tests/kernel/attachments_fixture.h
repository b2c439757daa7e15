#pragma once

#include "administered.h"

namespace cordon::test {

inline constexpr const char* kDenyKeys = "extends = ['open']\nfiles.deny = ['~/.ssh', '/run/keys']\n";
inline constexpr const char* kRead = "cat ~/.ssh/id 2>/dev/null || echo refused";

class Attachments : public Administered {};

}  // namespace cordon::test
