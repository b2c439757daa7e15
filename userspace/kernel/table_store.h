#pragma once

#include <chrono>
#include <map>
#include <span>
#include <vector>

#include "base/fd.h"
#include "kernel/mapping.h"
#include "layout.h"

namespace cordon {

// Hands out room for tables in the kernel's segments. Not thread-safe.
class TableStore {
 public:
  // Maps the segments that exist already. Their tables must then be named to keep().
  explicit TableStore(int segments_map);

  // Gives the value for cordon_layer::table.
  uint32_t put(std::span<const uint32_t> words);
  void keep(uint32_t table, uint32_t words) { used_.emplace(table, words); }
  void drop(uint32_t table);
  // Frees the last segment, once it has been empty for a while.
  void rest_if_idle();

  // Returns once every hook that was running has ended. It may be called from any thread that has a table
  // here.
  void wait_for_hooks() const;

 private:
  void add_segment(Fd array);
  void create_segment();
  void keep_segments(size_t needed);

  int segments_map_;
  Fd first_segment_;
  std::vector<Mapping<cordon_segment>> segments_;
  std::map<uint32_t, uint32_t> used_;
  std::chrono::steady_clock::time_point last_drop_ = std::chrono::steady_clock::now();
};

}  // namespace cordon
