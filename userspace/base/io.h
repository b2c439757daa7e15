#pragma once

#include <fcntl.h>
#include <poll.h>

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace cordon {

using Timeout = std::optional<std::chrono::milliseconds>;
inline constexpr Timeout kForever = std::nullopt;

Fd open_file(const std::string& path, int flags, int folder = AT_FDCWD, mode_t mode = 0666);

// As if `root` were /. Empty if that fails.
Fd open_in_root(int root, const char* path, int flags);

// Reads to the end, or until more than `limit` bytes have come.
std::string read_all(int fd, std::string_view name, size_t limit = SIZE_MAX);
std::string read_file(const std::string& path, int folder = AT_FDCWD);
// For files of /proc and /sys that are held open and read again.
std::string reread(int fd, std::string_view name, size_t limit = SIZE_MAX);

void write_all(int fd, std::string_view bytes, std::string_view name);

// To a file that is open for appending. If its disk fills, nothing of `bytes` stays.
void append_whole(int fd, std::string_view bytes, std::string_view name);

// Readers see the old text or the new. With `is_durable`, so does the next boot.
void replace_file(const std::string& path, std::string_view text, mode_t mode, bool is_durable = false);

// poll() that outlasts signals. False means that the time ran out.
bool wait_for(std::span<pollfd> descriptors, Timeout timeout);
bool wait_for(int fd, short events, Timeout timeout);

Fd copy_of(int descriptor);
std::pair<Fd, Fd> make_socket_pair();
Fd memory_file(const char* name, std::string_view bytes);

// A flag that poll() can wait for.
class EventFd {
 public:
  EventFd();
  void ring() const;
  void clear() const;
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace cordon
