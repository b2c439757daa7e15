#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/mounts.h"
#include "layout.h"

namespace cordon {

// A compiled policy, word for word as the kernel gets it, read here as the hooks read it.
class Table {
 public:
  explicit Table(std::vector<uint32_t> words) : words_(std::move(words)) {}

  [[nodiscard]] std::span<const uint32_t> words() const { return words_; }
  [[nodiscard]] cordon_table header() const;
  [[nodiscard]] cordon_state state_at(size_t offset) const;

  // A state with no access at all if the filesystem is unknown.
  [[nodiscard]] cordon_state state_of(const FilesystemPath& place, bool ignores_case = false) const;
  [[nodiscard]] cordon_state state_of_abstract(std::string_view name) const;
  [[nodiscard]] cordon_move folder_move(const cordon_state& from, const cordon_state& to) const;
  // The rule that decides for an address that no name gave, if any.
  [[nodiscard]] std::optional<cordon_address_rule> address_rule(const cordon_endpoint& endpoint,
                                                                bool listening) const;

 private:
  template <typename Record>
  [[nodiscard]] Record read(size_t offset) const;
  [[nodiscard]] cordon_state step(cordon_state state, std::string_view name, size_t folds) const;

  std::vector<uint32_t> words_;
};

}  // namespace cordon
