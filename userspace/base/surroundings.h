// What this process finds around it.
#pragma once

#include <optional>
#include <string>

namespace cordon {

// By the name of its cgroup, which is good enough for choosing what to ask.
bool seems_confined();

// The first file of this name in PATH that passes access() with `mode`.
std::optional<std::string> find_on_path(const std::string& name, int mode);

// A value for PATH, less each mention of this folder.
std::string without_folder(std::string_view path, std::string_view folder);

}  // namespace cordon
