#pragma once

#include <sys/mman.h>

#include <memory>

#include "base/error.h"

namespace cordon {

struct Unmap {
  size_t bytes = 0;
  void operator()(void* start) const { munmap(start, bytes); }
};

// A BPF array, shared with the hooks.
template <typename Value>
using Mapping = std::unique_ptr<Value, Unmap>;

template <typename Value>
Mapping<Value> map_array(int array) {
  void* start = mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED, array, 0);
  if (start == MAP_FAILED) throw system_error("map a BPF array");
  return {static_cast<Value*>(start), {sizeof(Value)}};
}

}  // namespace cordon
