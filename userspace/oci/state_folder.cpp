#include "oci/state_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/names.h"
#include "base/paths.h"
#include "launch/containers/container_secrets.h"
#include "policy/load/container_policy.h"

namespace cordon {
namespace {

// A rootless engine runs this as root of a user namespace, and does not always pass XDG_RUNTIME_DIR on.
std::string states_folder() {
  const uid_t user = user_outside();
  return user == 0 ? kContainerStates
                   : fmt::format("{}/{}/{}", kUsersRunFolders, user, kUsersContainerStates);
}

void make_folder(const std::string& path, mode_t mode) {
  if (!may_exist(parent_path(path))) make_folder(parent_path(path), S_IRWXU | S_IXGRP | S_IXOTH);
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw system_error("create", path);
  checked(chmod(path.c_str(), mode), "set the mode of", path);
}

}  // namespace

uid_t user_outside() {
  std::ifstream map("/proc/self/uid_map");
  for (uid_t inside = 0, outside = 0, count = 0; map >> inside >> outside >> count;) {
    if (geteuid() - inside < count) return outside + geteuid() - inside;
  }
  return geteuid();
}

StateFolder::StateFolder(const Invocation& invocation) {
  const std::string& id = invocation.id();
  if (id.empty() || id.starts_with('.') ||
      !std::ranges::all_of(id, [](char byte) { return fits_in_layer_name(byte) || byte == '+'; }))
    throw Error(fmt::format("\"{:.80}\" is not a container's id", id));
  // Each of containerd's namespaces has a root and ids of its own.
  const std::optional<std::string> root = invocation.global("root");
  const std::string name =
      root ? id + "@" + short_digest(absolute_path(std::filesystem::current_path().string(), *root)) : id;
  private_ = fmt::format("{}/private/{}", states_folder(), name);
  shown_ = fmt::format("{}/shown/{}", states_folder(), name);
}

void StateFolder::make() const {
  remove();
  make_folder(parent_path(private_), S_IRWXU);
  make_folder(shown_, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH);
}

void StateFolder::remove() const {
  for (const std::string& path : {state(), pid_file(), shown_}) std::filesystem::remove_all(path);
}

}  // namespace cordon
