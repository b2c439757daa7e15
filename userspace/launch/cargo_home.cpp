#include "launch/cargo_home.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/users_settings.h"
#include "policy/model/coverage.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_config.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

constexpr size_t kMaxCrateBytes = 64 << 20;

struct Crate {
  std::string name;
  std::string version;
};

// These become names of files, and the lock file is not trusted.
std::string plain_value(std::string_view line, std::string_view key) {
  if (!line.starts_with(key)) return {};
  const std::string_view value = line.substr(key.size(), line.rfind('"') - key.size());
  const bool is_plain =
      !value.starts_with('.') && value.find("..") == std::string_view::npos &&
      std::ranges::all_of(value, [](unsigned char byte) {
        return std::isalnum(byte) != 0 ||
               std::string_view("_-.+").find(static_cast<char>(byte)) != std::string_view::npos;
      });
  return is_plain ? std::string(value) : "";
}

std::vector<Crate> crates_in(std::string_view lock) {
  std::vector<Crate> crates;
  std::string name;
  for (std::string_view line; !(line = take_piece(lock, '\n')).empty();) {
    if (std::string version = plain_value(line, "version = \""); !version.empty() && !name.empty())
      crates.push_back({name, std::move(version)});
    name = plain_value(line, "name = \"");
  }
  return crates;
}

// As the Cargo Book's "Registry Index" lays it out.
std::string index_path_of(std::string name) {
  name = lower_case(name);
  if (name.size() < 3) return fmt::format("{}/{}", name.size(), name);
  if (name.size() == 3) return fmt::format("3/{}/{}", name[0], name);
  return fmt::format("{}/{}/{}", name.substr(0, 2), name.substr(2, 2), name);
}

std::string version_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0
             ? fmt::format("{}:{}.{} ", status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec)
             : "";
}

class CrateCopier {
 public:
  CrateCopier(std::string users, const UntrustedFolder& home) : users_(std::move(users)), home_(home) {}

  void copy_crates(const std::string& registry, const std::vector<Crate>& crates) const {
    const std::string index = "registry/index/" + registry;
    for (const Crate& crate : crates) {
      if (!copy(fmt::format("registry/cache/{}/{}-{}.crate", registry, crate.name, crate.version), false))
        continue;
      copy(index + "/.cache/" + index_path_of(crate.name), true);
      copy(index + "/config.json", false);
    }
  }

 private:
  // True if it has made a copy.
  bool copy(const std::string& relative, bool replaces) const {  // NOLINT(modernize-use-nodiscard)
    if (!replaces && access(join_path(home_.path(), relative).c_str(), F_OK) == 0) return false;
    const std::optional<std::string> bytes = read_without_links(join_path(users_, relative), kMaxCrateBytes);
    if (bytes) home_.write(relative, *bytes);
    return bytes.has_value();
  }

  std::string users_;
  const UntrustedFolder& home_;
};

void copy_users_crates(const UntrustedFolder& cache, const std::string& users, const std::string& lock,
                       const Context& context) {
  std::vector<std::string> registries;
  std::string stamp = version_of(lock);
  std::error_code none;
  for (const std::filesystem::path& folder :
       std::filesystem::directory_iterator(users + "/registry/cache", none)) {
    registries.push_back(folder.filename());
    stamp += version_of(folder);
  }
  if (registries.empty() || cache.read("cargo/.copied", stamp.size()) == stamp) return;
  const std::vector<Crate> crates = crates_in(read_unplanted(lock, context, kMaxCrateBytes).value_or(""));
  const UntrustedFolder home = cache.enter("cargo");
  for (const std::string& registry : registries) CrateCopier(users, home).copy_crates(registry, crates);
  home.write(".copied", stamp);
}

void copy_users_settings(const UntrustedFolder& cache, const std::string& users, const Policy& policy,
                         const Context& context) {
  const std::string path = join_path(users, "config.toml");
  std::optional<std::string> text = read_users_settings(path, policy, context);
  if (!text) text = read_users_settings(join_path(users, "config"), policy, context);
  // cargo would read a granted one too, on its way up from a project in home.
  if (is_granted_by_user(policy, path)) text.reset();
  const std::string wanted = without_secrets(text.value_or(""));
  if (cache.read("cargo/config.toml", kMaxSettingsBytes).value_or("") != wanted)
    cache.write("cargo/config.toml", wanted);
}

}  // namespace

void fill_cargo_home(const UntrustedFolder& cache, const Policy& policy, const Context& context) {
  const std::optional<std::string> users = find_unplanted(context.expand("$CARGO_HOME"), context);
  if (!users) return;
  copy_users_settings(cache, *users, policy, context);
  for (std::string folder = context.folder; path_beneath(folder, context.project.top) && folder != "/";
       folder = parent_path(folder)) {
    const std::string lock = join_path(folder, "Cargo.lock");
    if (access(lock.c_str(), F_OK) != 0) continue;
    if (!is_denied_by_user(policy, join_path(*users, "registry")))
      copy_users_crates(cache, *users, lock, context);
    return;
  }
}

}  // namespace cordon
