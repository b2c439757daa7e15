#pragma once

#include <fmt/core.h>

#include "administered.h"

namespace cordon::test {

inline constexpr const char* kDenyKeys = "extends = ['open']\nfiles.deny = ['~/.ssh', '/run/keys']\n";
inline constexpr const char* kRead = "cat ~/.ssh/id 2>/dev/null || echo refused";

class Attachments : public Administered {
 protected:
  // As the attachment "team", in force on return.
  void declare_deny_keys(const std::string& cgroup = "/team") const {
    put("attachments.d/team.toml", fmt::format("{}\nattach.cgroup = '{}'", kDenyKeys, cgroup));
    must("cordon reload", kRoot);
  }
};

}  // namespace cordon::test
