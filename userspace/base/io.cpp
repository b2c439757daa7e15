#include "base/io.h"

#include <linux/openat2.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace cordon {

Fd open_file(const std::string& path, int flags, int folder, mode_t mode) {
  return Fd(checked(openat(folder, path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode), "open", path));
}

std::string read_all(int fd, std::string_view name, size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer;  // NOLINT(*-member-init): clearing it would cost more than most reads.
  while (bytes.size() <= limit) {
    const ssize_t count = checked(TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size())), "read", name);
    if (count == 0) break;
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::string read_file(const std::string& path, int folder) {
  return read_all(open_file(path, O_RDONLY, folder).get(), path);
}

std::string reread(int fd, std::string_view name, size_t limit) {
  checked(lseek(fd, 0, SEEK_SET), "rewind", name);
  return read_all(fd, name, limit);
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    // The command shares our streams, and may have made them non-blocking.
    if (count < 0 && errno == EAGAIN) {
      wait_for(fd, POLLOUT, kForever);
    } else {
      bytes.remove_prefix(checked(count, "write", name));
    }
  }
}

void append_whole(int fd, std::string_view bytes, std::string_view name) {
  const ssize_t written = std::max<ssize_t>(write(fd, bytes.data(), bytes.size()), 0);
  const off_t start = static_cast<size_t>(written) < bytes.size() ? lseek(fd, 0, SEEK_CUR) - written : -1;
  try {
    write_all(fd, bytes.substr(written), name);
  } catch (const Error&) {
    if (written > 0 && start >= 0) checked(ftruncate(fd, start), "write", name);
    throw;
  }
}

void replace_file(const std::string& path, std::string_view text, mode_t mode, bool is_durable) {
  struct stat status {};
  if (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw Error(path + " is not a plain file, so it is not replaced");
  const std::string draft = path + "." + random_hex(4) + ".new";
  const Fd file(checked(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), "write", path));
  try {
    write_all(file.get(), text, path);
    if (is_durable) checked(fsync(file.get()), "write", path);
    checked(rename(draft.c_str(), path.c_str()), "replace", path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

bool wait_for(std::span<pollfd> descriptors, Timeout timeout) {
  const int milliseconds = timeout ? std::max(0, static_cast<int>(timeout->count())) : -1;
  return checked(TEMP_FAILURE_RETRY(poll(descriptors.data(), descriptors.size(), milliseconds)), "poll") > 0;
}

bool wait_for(int fd, short events, Timeout timeout) {
  pollfd descriptor{fd, events, 0};
  return wait_for({&descriptor, 1}, timeout);
}

Fd open_in_root(int root, const char* path, int flags) {
  // A rename anywhere on the machine makes a path with ".." fail for the moment.
  constexpr int kMaxTries = 100;
  const open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC), .resolve = RESOLVE_IN_ROOT};
  for (int tries = 0;; tries++) {
    Fd file(static_cast<int>(syscall(SYS_openat2, root, path, &how, sizeof(how))));
    if (file || errno != EAGAIN || tries == kMaxTries) return file;
  }
}

Fd memory_file(const char* name, std::string_view bytes) {
  Fd file(checked(memfd_create(name, MFD_CLOEXEC), "make the memory file", name));
  write_all(file.get(), bytes, name);
  return file;
}

Fd copy_of(int descriptor) { return Fd(checked(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "copy a descriptor")); }

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

EventFd::EventFd() : fd_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd")) {}

void EventFd::ring() const { eventfd_write(fd_.get(), 1); }

void EventFd::clear() const {
  eventfd_t count = 0;
  eventfd_read(fd_.get(), &count);
}

}  // namespace cordon
