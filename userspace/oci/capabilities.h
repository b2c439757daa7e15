// With some capabilities, a process could change what its paths and addresses mean, or get past the hooks.
#pragma once

#include <cstdint>
#include <string>

namespace cordon {

// Both throw for one that a confined container cannot have.
void refuse_strong_capability(const std::string& name);
void refuse_strong_capabilities(uint64_t bits);

}  // namespace cordon
