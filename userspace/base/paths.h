#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon {

inline constexpr const char* kRunFolder = "/run/cordon";
inline constexpr const char* kControlSocket = "/run/cordon/control";

// The functions below take and give absolute paths with no trailing slash.

std::string join_path(std::string_view folder, std::string_view rest);
std::string parent_path(std::string_view path);

// What follows `folder` in `path`: empty or starting with a slash. Nothing if `path` lies elsewhere.
std::optional<std::string_view> path_beneath(std::string_view path, std::string_view folder);

// Follows symlinks as far as the path exists. The last entry is the result; the others are the path as it
// read on meeting each link.
std::vector<std::string> resolve_links(const std::string& path);

struct Link {
  std::string path;
  bool is_roots = false;
};
// The link at which each of resolve_links()'s readings but the last was taken.
std::vector<Link> links_among(const std::vector<std::string>& readings);

std::string own_program();

}  // namespace cordon
