#pragma once

#include "worker/policies.h"

namespace cordon {

// Compiles for cordond. Most requests are the last one again, but for the name of the private folder. Those
// are known by their bytes, and answered without reading a rule.
class RepeatingCompiler {
 public:
  CompiledPolicy compile(const CompileRequest& request);
  [[nodiscard]] size_t repeats() const { return repeats_; }

 private:
  struct Last {
    PackedRules rules;
    std::string private_name;
    std::string rest;        // of the request
    std::string plain_text;  // of both
    PolicyFacts facts;
    std::shared_ptr<const TableTemplate> base;
  };

  [[nodiscard]] std::optional<TablePatch> patch_for_repeat(const CompileRequest& request) const;

  TableCache tables_;
  std::optional<Last> last_;
  size_t repeats_ = 0;
};

}  // namespace cordon
