#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>

#include "layout.h"

namespace cordon {

// Reads a table's byte automata, whose cells start at word `first`.
class MatcherCells {
 public:
  MatcherCells(std::span<const uint32_t> words, uint32_t first) : words_(words), first_(first) {}

  // 0 if the node has none for that symbol.
  [[nodiscard]] uint32_t cell(uint32_t node, uint32_t symbol) const {
    const size_t place = size_t{first_} + node + symbol;
    if (place >= words_.size()) throw std::out_of_range("a matcher leads out of its table");
    const uint32_t word = words_[place];
    return (word & CORDON_SYMBOL_MASK) == symbol ? word : 0;
  }

  [[nodiscard]] uint32_t next(uint32_t node, unsigned char byte) const {
    const uint32_t exact = cell(node, CORDON_SYMBOL_BYTE + byte);
    return (exact != 0 ? exact : cell(node, CORDON_SYMBOL_OTHER)) >> CORDON_SYMBOL_BITS;
  }

  [[nodiscard]] uint32_t outcome(uint32_t node, std::string_view name) const {
    for (size_t at = 0; node != 0 && at < name.size(); at++) node = next(node, name[at]);
    return cell(node, CORDON_SYMBOL_END) >> CORDON_SYMBOL_BITS;
  }

 private:
  std::span<const uint32_t> words_;
  uint32_t first_;
};

}  // namespace cordon
