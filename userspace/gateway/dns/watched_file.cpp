#include "gateway/dns/watched_file.h"

#include <sys/stat.h>

#include <cerrno>

#include "base/io.h"

namespace cordon {

std::optional<std::string> WatchedFile::read_if_changed() {
  constexpr size_t kMaxBytes = 32 << 20;
  // No hook judges O_PATH, so a file that may not be read is reported once, not at each look.
  struct stat status {};
  if (fstat(open_in_root(root_, path_, O_PATH).get(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  const decltype(version_) version{status.st_ino, status.st_size, status.st_ctim.tv_sec,
                                   status.st_ctim.tv_nsec};
  if (std::exchange(version_, version) == version) return std::nullopt;
  const Fd file = open_in_root(root_, path_, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file ? std::optional(read_all(file.get(), path_, kMaxBytes)) : std::nullopt;
}

}  // namespace cordon
