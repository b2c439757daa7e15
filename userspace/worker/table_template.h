#pragma once

#include "compiler/compiler.h"
#include "protocol/worker.h"

namespace cordon {

// A table with the name of the run's private folder taken out, so that any run's can be put in.
class TableTemplate {
 public:
  // `private_name` must stand in the policy only as the last name of paths. If it is empty, the table stays
  // as it is.
  TableTemplate(Table table, const Policy& policy, std::string private_name);

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const std::string& private_name() const { return private_name_; }
  // Nothing if a glob tells this name from the first, or if the table knows it already.
  [[nodiscard]] std::optional<TablePatch> patch_for(const std::string& name) const;

 private:
  // One matcher, and what it must say of the private name.
  struct Matcher {
    uint32_t root = 0;
    bool is_literal = false;
    uint32_t outcome = 0;
    std::vector<uint32_t> uses;  // the words that hold its root

    [[nodiscard]] bool spells_it() const { return is_literal && outcome != 0; }
  };

  void find_matchers();
  void take_name_out();

  Table table_;
  std::string private_name_;
  std::vector<Matcher> matchers_;
  std::vector<std::string> protecting_globs_;
};

}  // namespace cordon
