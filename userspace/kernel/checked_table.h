#pragma once

#include <memory>
#include <span>

#include "protocol/worker.h"

namespace cordon {

// What a worker has compiled, in cordond's own memory. It serves any number of runs.
class CheckedTemplate {
 public:
  // Throws unless the hooks can only ever read within it. Whether it means what its policy does is the
  // worker's word.
  CheckedTemplate(std::vector<uint32_t> words, bool is_admin_layer);

 private:
  friend class CheckedTable;

  std::vector<uint32_t> words_;
  cordon_table header_;
  uint32_t highest_outcome_ = 0;
};

// The table of one layer.
class CheckedTable {
 public:
  // Throws unless the patch keeps the hooks within the table too, and the filesystems have these serials.
  CheckedTable(std::shared_ptr<const CheckedTemplate> base, TablePatch patch,
               const std::map<uint32_t, uint32_t>& serials, std::vector<cordon_inherited> inherited,
               uint32_t revision);

  // In words.
  [[nodiscard]] size_t size() const;
  void copy_to(std::span<uint32_t> place) const;

 private:
  std::shared_ptr<const CheckedTemplate> base_;
  TablePatch patch_;
  std::vector<cordon_inherited> inherited_;
  uint32_t revision_;
};

}  // namespace cordon
