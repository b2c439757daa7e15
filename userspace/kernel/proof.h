#pragma once

#include <string>

#include "kernel/layers.h"
#include "kernel/marks.h"

namespace cordon {

// Confines a child in a cgroup beneath `parent_cgroup`, and throws unless one open is refused and another
// allowed. Programs can attach without error and never run.
void prove_enforcement(Layers& layers, const Marks& marks, const std::string& parent_cgroup);

}  // namespace cordon
