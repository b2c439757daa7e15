#pragma once

namespace cordon {

// A function of a shared library that most runs never need, and so should not pay for loading.
void* find_on_demand(const char* library, const char* name);

}  // namespace cordon

#define CORDON_ON_DEMAND(library, name)                                                                    \
  ([] {                                                                                                    \
    static const auto found = reinterpret_cast<decltype(&(name))>(cordon::find_on_demand(library, #name)); \
    return found;                                                                                          \
  }())
