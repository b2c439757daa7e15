#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fd.h"

namespace cordon {

// A process held by its pidfd. Whatever is read through its number is checked against that afterwards,
// because numbers are reused.
class Process {
 public:
  static Process open(pid_t pid);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int pidfd() const { return pidfd_.get(); }
  [[nodiscard]] bool has_ended() const;
  void send_signal(int signal) const;
  // Waits for it too, if it is our child.
  void kill() const;

  [[nodiscard]] Fd open_entry(const std::string& name, int flags = O_RDONLY) const;
  // The process behind a pidfd that this one holds.
  [[nodiscard]] Process process_at(int pidfd) const;
  // The flags with which it has opened a descriptor.
  [[nodiscard]] int flags_of(int descriptor) const;
  struct Status {
    pid_t parent = 0;
    std::optional<uid_t> bound_user;  // if it has one thread, this id alone, and no way to gain privilege
  };
  [[nodiscard]] Status status() const;
  // With the number, this names a process for the whole boot.
  [[nodiscard]] uint64_t start_time() const;
  // The device of its controlling terminal, or 0.
  [[nodiscard]] uint64_t terminal() const;
  // The number of one of its namespaces, as in "pid".
  [[nodiscard]] uint32_t namespace_of(const char* kind) const;
  // A bit for each capability that it, or a program that it starts, could hold.
  [[nodiscard]] uint64_t reachable_capabilities() const;
  // Its place in the cgroup v2 tree.
  [[nodiscard]] std::string cgroup() const;

 private:
  Process(pid_t pid, Fd pidfd) : pid_(pid), pidfd_(std::move(pidfd)) {}
  [[nodiscard]] std::string read_entry(const std::string& name) const;
  [[nodiscard]] uint64_t status_field(size_t after_name) const;

  pid_t pid_;
  Fd pidfd_;
};

uint32_t namespace_number(const Fd& held);

// The array that exec wants. It points into `words`.
std::vector<char*> c_strings(std::span<const std::string> words);

// Waits for a child, and gives its status as a shell would.
int wait_for_exit(pid_t child);

}  // namespace cordon
