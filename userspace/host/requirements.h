#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cordon {

struct Finding {
  std::string subject;
  bool ok = false;
  std::string detail;
  std::string hint;
  bool is_known = true;
};

// What can be told about this machine without root, and without loading anything.
std::vector<Finding> inspect_host();

// Throws the first thing that inspect_host() finds missing.
void require_fit_host();

// Where the whole cgroup v2 tree is mounted, in a unified or a hybrid layout.
std::optional<std::string> find_cgroup2();

// The boot option that adds `bpf` to the running list, if that list can be read and lacks it.
std::optional<std::string> missing_boot_option();
// Under WSL, how to boot with that option, which is set from Windows.
std::optional<std::string> wsl_step_for(const std::string& option);

}  // namespace cordon
