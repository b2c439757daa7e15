#include "launch/secrets/file_masks.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "base/io.h"
#include "launch/privileges.h"

namespace cordon {

void mount_masks(const std::map<std::string, std::string>& masks) try {
  if (masks.empty()) return;
  const auto set = [](const std::string& path, const std::string& text) {
    write_all(open_file(path, O_WRONLY).get(), text, path);
  };
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  // Or its entries in /proc would be root's. It is still alone in its sandbox.
  checked(prctl(PR_SET_DUMPABLE, 1, 0, 0, 0), "own its entries in /proc");
  checked(unshare(CLONE_NEWUSER | CLONE_NEWNS), "make a user namespace");
  set("/proc/self/setgroups", "deny");
  set("/proc/self/uid_map", user);
  set("/proc/self/gid_map", group);
  for (const auto& [path, copy] : masks)
    checked(mount(copy.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "put a copy over", path);
  drop_privileges();
} catch (const Error& error) {
  throw Error(std::string("a secret with file needs a user namespace: ") + error.what(),
              "Use env, with from = { file = \"...\" }, or let this user make user namespaces.");
}

}  // namespace cordon
