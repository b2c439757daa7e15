#include "base/on_demand.h"

#include <dlfcn.h>

#include "base/error.h"

namespace cordon {

void* find_on_demand(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr)
    throw Error(std::string("cannot use ") + library + ": " + dlerror(), "Install its package.");
  return function;
}

}  // namespace cordon
