#pragma once

#include <list>
#include <memory>

#include "worker/table_template.h"

namespace cordon {

struct PatchedTable {
  std::shared_ptr<const TableTemplate> base;
  TablePatch patch;
};

// Keeps the last few tables, since an agent starts one sandbox after another under one policy.
class TableCache {
 public:
  // Gives the same verdicts as compile(). Policies may differ in the name of the run's private folder.
  PatchedTable compile(const Policy& policy, const MountTable& mounts, const Bindings& bindings);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const TableTemplate> base;
  };

  std::list<Entry> entries_;  // the last used comes first
};

// The name of the run's private folder, or nothing.
std::string private_name_in(const Policy& policy);

// A name could be spelled in capitals, or with escapes. In what this gives, it is spelled plainly.
std::string plainly_spelled(std::string_view text);

}  // namespace cordon
