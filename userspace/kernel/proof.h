#pragma once

#include <string>

#include "kernel/layers.h"
#include "kernel/marks.h"

namespace cordon {

// Confines a child in a new cgroup at this path, and throws unless one open is refused and another
// allowed. Programs can attach without error and never run.
void prove_enforcement(Layers& layers, const Marks& marks, const std::string& cgroup);

}  // namespace cordon
