#pragma once

#include <cstdint>

namespace cordon {

// The addresses of the kernel's variables that the hooks read. They must never be logged.
struct KernelSymbols {
  uint64_t rename_lock = 0;
  uint64_t core_pattern = 0;  // 0 in a kernel that dumps no cores
};

KernelSymbols find_kernel_symbols();

}  // namespace cordon
