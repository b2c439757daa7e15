#include "daemon/sandbox/mount_context.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <fstream>

#include "base/error.h"
#include "daemon/state/sandbox.h"
#include "host/cgroup.h"

namespace cordon {

MountContext::MountContext(pid_t pid) : pid_(pid) {
  const Process process = Process::open(pid);
  start_time_ = process.start_time();
  root_ = process.open_entry("root", O_PATH);
  mountinfo_ = process.open_entry("mountinfo");
  network_ = process.open_entry("ns/net");
  // This asks nothing of the filesystem's server. Each namespace has mounts of its own.
  struct statx status {};
  checked(statx(root_.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status), "inspect a process's root");
  identity_ = fmt::format("{} {}", status.stx_mnt_id, status.stx_ino);
  // Last, since a process that leaves root's namespaces cannot come back. One with a user namespace of its
  // own can also chroot.
  const uint32_t ours = namespace_number(open_file("/proc/self/ns/user", O_RDONLY));
  const Fd owner(ioctl(process.open_entry("ns/mnt").get(), NS_GET_USERNS));
  is_roots_ = owner && namespace_number(owner) == ours && process.namespace_of("user") == ours;
}

void MountContext::hand_to(Sandbox& sandbox) {
  sandbox.mountinfo = std::move(mountinfo_);
  sandbox.root = std::move(root_);
  sandbox.network = std::move(network_);
}

MountContext MountContext::of_host() { return MountContext(1); }

MountContext MountContext::of_cgroup(const std::string& cgroup, Mounts trusted) {
  MountContext host = of_host();
  if (cgroup.ends_with(".slice")) return host;
  std::optional<MountContext> oldest;
  for (const std::filesystem::path& folder : cgroups_beneath(cgroup)) {
    pid_t pid = 0;
    for (std::ifstream members(folder / "cgroup.procs"); members >> pid;) {
      try {
        if (!oldest || Process::open(pid).start_time() < oldest->start_time_) oldest = MountContext(pid);
      } catch (const Error&) {
        continue;  // It has just ended.
      }
    }
  }
  const bool counts =
      oldest && oldest->identity_ != host.identity_ && (oldest->is_roots_ || trusted == Mounts::kAnyones);
  return counts ? std::move(*oldest) : std::move(host);
}

std::optional<MountContext> MountContext::again(pid_t pid, uint64_t start_time) try {
  if (pid == 0) return of_host();
  MountContext viewer(pid);
  return viewer.start_time_ == start_time ? std::optional(std::move(viewer)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace cordon
