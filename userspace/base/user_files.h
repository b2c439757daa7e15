// Files in a user's folders, where a repository or a sandbox may have put anything in their place.
#pragma once

#include "base/io.h"

namespace cordon {

// Empty if it fails, as it does where any name in the path is a symlink.
Fd open_without_links(const std::string& path, int flags, int folder = AT_FDCWD, mode_t mode = 0);

// The path with no symlink in it. Empty if there is none, or if it goes through a link such as
// /proc/self/cwd, which leads elsewhere for each process.
std::string real_path_for_all(const std::string& path);

// Nothing unless it is a plain file that can be read and is within the limit. It never waits for a named
// pipe.
std::optional<std::string> read_plain_file(const std::string& path, size_t limit);
// The same, for one that is held with O_PATH.
std::optional<std::string> read_plain_file(const Fd& handle, size_t limit);
// The same, where no name in the path is a symlink.
std::optional<std::string> read_without_links(const std::string& path, size_t limit, int folder = AT_FDCWD);

// As `mkdir -p`, for this user alone.
void make_private_folders(const std::string& path);

}  // namespace cordon
