#include "host/requirements.h"

#include <fmt/core.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/error.h"
#include "base/io.h"
#include "base/mounts.h"
#include "base/text.h"

namespace cordon {
namespace {

std::string kernel_release() {
  utsname names{};
  uname(&names);
  return static_cast<const char*>(names.release);
}

// WSL does not mount securityfs. Root can read it there by a mount that is attached nowhere, and for others
// this is empty.
std::string lsm_list() {
  std::string list;
  if (std::getline(std::ifstream("/sys/kernel/security/lsm"), list)) return list;
  const Fd filesystem(static_cast<int>(syscall(SYS_fsopen, "securityfs", FSOPEN_CLOEXEC)));
  if (!filesystem || syscall(SYS_fsconfig, filesystem.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    return "";
  const Fd mount(static_cast<int>(syscall(SYS_fsmount, filesystem.get(), FSMOUNT_CLOEXEC, 0)));
  std::getline(std::ifstream(fmt::format("/proc/self/fd/{}/lsm", mount.get())), list);
  return list;
}

Finding inspect_kernel() {
#if defined(__aarch64__)
  constexpr std::pair kOldest(6, 4);
#else
  constexpr std::pair kOldest(6, 1);
#endif
  const std::string release = kernel_release();
  std::pair version(0, 0);
  char dot = 0;
  std::istringstream(release) >> version.first >> dot >> version.second;
  if (version >= kOldest) return {"kernel", true, "Linux " + release, ""};
  return {"kernel", false,
          fmt::format("Linux {} is older than {}.{}", release, kOldest.first, kOldest.second),
          "Install a newer kernel, and boot it."};
}

Finding inspect_btf() {
  if (access("/sys/kernel/btf/vmlinux", F_OK) == 0)
    return {"btf", true, "the kernel describes its types", ""};
  return {"btf", false, "/sys/kernel/btf/vmlinux is missing",
          "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of Debian and Ubuntu are."};
}

Finding inspect_lsm() {
  const std::optional<std::string> option = missing_boot_option();
  if (!option && lsm_list().empty())
    return {"lsm", true, "only root can read the LSM list here, so the proof decides", "", false};
  if (!option) return {"lsm", true, "bpf is in the LSM list", ""};
  return {"lsm", false,
          fmt::format("bpf is not in the kernel's LSM list ({}), so no policy would hold", lsm_list()),
          wsl_step_for(*option).value_or(fmt::format(
              "Boot with the option {} (`sudo cordon doctor --fix` sets it up for GRUB).", *option))};
}

Finding inspect_cgroups() {
  if (const auto point = find_cgroup2()) return {"cgroup2", true, "mounted at " + *point, ""};
  return {"cgroup2", false, "cgroup v2 is not mounted",
          "Boot with systemd.unified_cgroup_hierarchy=1, or run `mount -t cgroup2 none /sys/fs/cgroup`."};
}

}  // namespace

std::optional<std::string> find_cgroup2() {
  const MountTable table = MountTable::of_this_process();
  for (const Mount& mount : table.mounts()) {
    if (mount.type == "cgroup2" && mount.root == "/" && table.mount_of(mount.point) == &mount)
      return mount.point;
  }
  return std::nullopt;
}

std::optional<std::string> missing_boot_option() {
  const std::vector<std::string> active = split(lsm_list(), ',');
  if (active.empty() || std::ranges::find(active, "bpf") != active.end()) return std::nullopt;
  // The option replaces the list, so it must repeat the modules that run now.
  std::string option = "lsm=";
  for (const std::string& name : active) {
    if (name != "capability") option += name + ",";
  }
  return option + "bpf";
}

std::optional<std::string> wsl_step_for(const std::string& option) {
  std::string release;
  std::getline(std::ifstream("/proc/sys/kernel/osrelease"), release);
  if (lower_case(release).find("microsoft") == std::string::npos) return std::nullopt;
  return fmt::format(
      R"(Put "kernelCommandLine = {}" under [wsl2] in %UserProfile%\.wslconfig, then run `wsl --shutdown`.)",
      option);
}

std::vector<Finding> inspect_host() {
  return {inspect_kernel(), inspect_btf(), inspect_lsm(), inspect_cgroups()};
}

void require_fit_host() {
  for (const Finding& finding : inspect_host()) {
    if (!finding.ok) throw Error(finding.detail, finding.hint);
  }
}

}  // namespace cordon
