#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/io.h"

namespace cordon {

// Ends the processes of a cgroup. Holding it gives no other power, so a launcher may.
struct KillSwitch {
  Fd kill;
  Fd events;

  void press() const;
  // False if some process is still there when the time is up.
  [[nodiscard]] bool wait_until_empty(Timeout timeout) const;
};

// A cgroup v2 folder. It is removed only by destroy(), because it must outlive a crash of its holder.
class Cgroup {
 public:
  static Cgroup create(const std::string& path);
  explicit Cgroup(std::string path);

  [[nodiscard]] int fd() const { return folder_.get(); }
  [[nodiscard]] uint64_t id() const { return id_; }

  void add(pid_t pid) const;
  [[nodiscard]] bool has(const std::string& file) const;
  void set(const std::string& file, const std::string& value) const;
  // The lines of a file. None if it has gone with its controller, which can happen at any moment.
  [[nodiscard]] std::vector<std::string> lines(const std::string& file) const;
  // The number in a file, or after `key` there. Nothing for "max", and if it cannot be read.
  [[nodiscard]] std::optional<uint64_t> number(const std::string& file, std::string_view key = "") const;
  [[nodiscard]] KillSwitch kill_switch() const;
  [[nodiscard]] bool is_populated() const;
  // Kills everything in it and beneath it, and waits for that to end. False if the cgroup has been removed.
  bool kill_all() const;  // NOLINT(modernize-use-nodiscard)
  // Likewise, and removes them all.
  void destroy() const;

 private:
  std::string path_;
  Fd folder_;
  uint64_t id_;
};

// The cgroup that systemd takes for the root, or nothing if systemd does not run. WSL gives it one beneath
// `root`.
std::optional<std::string> systemds_cgroup(const std::string& root);

uint64_t cgroup_id(const std::string& path);
// False once it has gone, even if another has been made in its place.
bool is_cgroup_at(const std::string& path, uint64_t id);
// `top` comes first, and each cgroup before those in it.
std::vector<std::filesystem::path> cgroups_beneath(const std::filesystem::path& top);

}  // namespace cordon
