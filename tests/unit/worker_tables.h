#pragma once

#include "kernel/checked_table.h"
#include "worker/table_cache.h"

namespace cordon {

inline std::vector<uint32_t> words_of(const CheckedTable& table) {
  std::vector<uint32_t> words(table.size());
  table.copy_to(words);
  return words;
}

// As cordond would store it for a sandbox.
inline Table as_stored(const PatchedTable& made, const std::map<uint32_t, uint32_t>& serials = {}) {
  const std::span<const uint32_t> words = made.base->table().words();
  const auto base = std::make_shared<const CheckedTemplate>(std::vector(words.begin(), words.end()), false);
  return Table(words_of(CheckedTable(base, made.patch, serials, {}, 0)));
}

}  // namespace cordon
