#pragma once

#include "base/process.h"

namespace cordon {

struct Sandbox;

// The process by whose mounts and root folder an attachment's or a container's paths are read.
class MountContext {
 public:
  // Process 1, since cordond may have a mount namespace of its own.
  static MountContext of_host();
  // The oldest process in this cgroup or beneath it. A slice has many users' processes, and so gets the
  // host's.
  // Any user can make mounts in which a denial matches nothing, so those count only if root asks for them.
  enum class Mounts { kRoots, kAnyones };
  static MountContext of_cgroup(const std::string& cgroup, Mounts trusted);
  // Nothing if that process has gone.
  static std::optional<MountContext> again(pid_t pid, uint64_t start_time);

  // 0 for the host.
  [[nodiscard]] pid_t pid() const { return pid_ == 1 ? 0 : pid_; }
  [[nodiscard]] uint64_t start_time() const { return start_time_; }
  // Whether only root can have made its mounts.
  [[nodiscard]] bool is_roots() const { return is_roots_; }
  // Equal for those that see the same.
  [[nodiscard]] const std::string& identity() const { return identity_; }
  [[nodiscard]] int root() const { return root_.get(); }
  Fd take_mountinfo() { return std::move(mountinfo_); }
  // Gives it these mounts, this root and this network.
  void hand_to(Sandbox& sandbox);

 private:
  explicit MountContext(pid_t pid);

  pid_t pid_;
  uint64_t start_time_;
  Fd root_;
  Fd mountinfo_;
  Fd network_;
  std::string identity_;
  bool is_roots_ = true;
};

}  // namespace cordon
