// git's index, as gitformat-index(5) lays it out. A sandbox writes these, and libgit2 would give a crafted
// one's extensions all the stack and memory that they ask for.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

inline constexpr size_t kMaxIndexBytes = 256 << 20;

// The hash that it has for this file. Empty if it has none.
std::string_view hash_in_git_index(std::string_view index, std::string_view name, size_t hash_bytes);

// Where an index can lead git into another repository.
struct GitLinks {
  std::vector<std::string> submodules;  // one with no name takes that of an entry in a shared index
  std::vector<std::string> folders;     // whose entries a sparse index leaves out
  std::vector<std::string> shared;      // the files that hold the rest of a split index
};

enum class Entries { kSubmodules, kAll };

// Nothing for an index that git would not have written, since git might read that otherwise.
std::optional<GitLinks> links_in_git_index(std::string_view index, size_t hash_bytes, Entries wanted);

}  // namespace cordon
