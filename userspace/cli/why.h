#pragma once

#include <string>
#include <vector>

#include "policy/load/loader.h"

namespace cordon {

struct Verdict {
  bool is_allowed = true;
  bool is_decided = true;            // false if a layer's rules are unknown
  std::string target;                // resolved
  std::vector<std::string> reasons;  // printable
};

// For the running sandbox of this name, or else for a run under `choice`. A request's target is "METHOD URL".
Verdict find_verdict(const PolicyChoice& choice, const std::string& name, const std::string& question,
                     const std::string& target);

}  // namespace cordon
