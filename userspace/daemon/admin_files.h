#pragma once

#include "audit/settings.h"
#include "policy/oversight.h"

namespace cordon {

// Reads /etc/cordon. Each good file is copied to /var/lib/cordon, and a broken one gives way to its copy.
// `problems` gets a line for each.

struct Declared {
  std::vector<AdminPolicy> policies;
  std::string fault;  // of a file that has no good copy
};

Declared load_declared(cordon_kind kind, std::vector<std::string>& problems);
Settings load_settings(std::vector<std::string>& problems);

}  // namespace cordon
