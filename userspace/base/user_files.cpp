#include "base/user_files.h"

#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>

#include "base/error.h"
#include "base/paths.h"

namespace cordon {

Fd open_without_links(const std::string& path, int flags, int folder, mode_t mode) {
  open_how how{
      .flags = static_cast<uint64_t>(flags | O_CLOEXEC), .mode = mode, .resolve = RESOLVE_NO_SYMLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, folder, path.c_str(), &how, sizeof(how))));
}

std::string real_path_for_all(const std::string& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
  const Fd handle(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof(how))));
  std::error_code failure;
  return handle ? std::filesystem::canonical(path, failure) : "";
}

std::optional<std::string> read_plain_file(const std::string& path, size_t limit) {
  struct stat status {};
  // Opening a device can act on it.
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string text = read_all(file.get(), path, limit);
  return text.size() <= limit ? std::optional(std::move(text)) : std::nullopt;
}

std::optional<std::string> read_plain_file(const Fd& handle, size_t limit) {
  return handle ? read_plain_file("/proc/self/fd/" + std::to_string(handle.get()), limit) : std::nullopt;
}

std::optional<std::string> read_without_links(const std::string& path, size_t limit, int folder) {
  return read_plain_file(open_without_links(path, O_PATH, folder), limit);
}

void make_private_folders(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  if (errno == ENOENT) {
    make_private_folders(parent_path(path));
    if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  }
  throw Error(system_error("make", path).what(),
              "See that the folder above it is yours, and that its disk has room.");
}

}  // namespace cordon
