#pragma once

#include <map>
#include <vector>

#include "base/fd.h"
#include "kernel/checked_table.h"
#include "kernel/mapping.h"
#include "layout.h"

namespace cordon {

// Hands out room for tables in the kernel's segments. Not thread-safe.
class TableStore {
 public:
  // Maps the segments that exist already. Their tables must then be named to keep().
  explicit TableStore(int segments_map);

  // Gives the value for cordon_layer::table.
  uint32_t put(const CheckedTable& checked_table);
  void keep(uint32_t table, uint32_t words) { used_.emplace(table, words); }
  void drop(uint32_t table);

  // Returns once every hook that was running has ended. This one may be called from any thread.
  void wait_for_hooks() const;

 private:
  void add_segment(Fd array);
  void create_segment();

  int segments_map_;
  Fd first_segment_;
  std::vector<Mapping<cordon_segment>> segments_;
  std::map<uint32_t, uint32_t> used_;
};

}  // namespace cordon
