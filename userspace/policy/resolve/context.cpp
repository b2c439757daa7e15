#include "policy/resolve/context.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/accounts.h"
#include "base/error.h"
#include "base/process.h"
#include "base/surroundings.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "policy/resolve/launch_rules.h"
#include "policy/resolve/links.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kUsualValues = {
    {{"XDG_CONFIG_HOME", "~/.config"},
     {"XDG_CACHE_HOME", "~/.cache"},
     {"XDG_DATA_HOME", "~/.local/share"},
     {"CARGO_HOME", "~/.cargo"},
     {"GOPATH", "~/go"}}};

}  // namespace

const std::string& Context::variable(const std::string& name) const {
  static const std::string unset;
  const auto found = variables.find(name);
  return found != variables.end() ? found->second : unset;
}

std::string Context::expand(std::string_view path) const {
  if (path.starts_with('~')) return join_path(homes.front(), path.substr(1));
  if (!path.starts_with('$')) return std::string(path);
  const std::string name(take_piece(path, '/').substr(1));
  // GOPATH is a list, whose first counts.
  if (const std::string& given = variable(name); given.starts_with('/'))
    return join_path(given.substr(0, name == "GOPATH" ? given.find(':') : given.size()), path);
  const auto* usual = std::ranges::find(kUsualValues, name, &decltype(kUsualValues)::value_type::first);
  return usual != kUsualValues.end() ? join_path(expand(usual->second), path) : "";
}

bool Context::is_too_wide(const std::string& path) const {
  const std::string above = parent_path(path);
  if (above == "/" || above == "/home" || above == "/mnt" || above == "/media" || above == "/run/user")
    return true;
  std::set<std::string> shared = {expand("$XDG_CONFIG_HOME"), expand("$XDG_DATA_HOME"),
                                  expand("$XDG_CACHE_HOME")};
  for (const std::string& home : homes) {
    for (const char* name : {".config", ".cache", ".local/share", ".local/state"})
      shared.insert(join_path(home, name));
  }
  return std::ranges::any_of(shared, [&](const std::string& folder) {
    return std::ranges::any_of(readings_despite_loops(folder, links), [&](const std::string& reading) {
      return path_beneath(reading, path).has_value();
    });
  });
}

void Context::enter(const std::string& real_folder) {
  real_home = resolve_links(homes.front()).back();
  project = find_project(real_folder, homes.front());
  variables[kFolderVariable] = folder = real_folder;
  variables[kProjectVariable] = project.top;
  const bool is_elsewhere =
      !project.git_folders.empty() && project.git_folders.back() != join_path(folder, ".git");
  variables[kGitFolderVariable] = is_elsewhere ? project.git_folders.back() : "";
}

Context Context::of_this_process(const std::string& folder) {
  Context context;
  std::error_code failure;
  context.folder = fs::canonical(folder, failure);
  if (failure)
    throw Error("cannot find the working directory: " + failure.message(), "Change to one that exists.");
  context.variables = current_environment();

  const auto given = [&context](const char* name, const char* otherwise) -> std::string {
    const auto found = context.variables.find(name);
    return found != context.variables.end() && found->second.starts_with('/') ? found->second : otherwise;
  };
  for (const std::string& home : {given("HOME", ""), find_account(getuid()).value_or(Account{}).home}) {
    if (home.starts_with('/') && (context.homes.empty() || context.homes[0] != home))
      context.homes.push_back(home);
  }
  if (context.homes.empty()) throw Error("cannot tell where home is", "Set HOME to an absolute path.");

  std::string temporary = given("TMPDIR", "/tmp");
  if (!fs::is_directory(temporary, failure)) temporary = "/tmp";
  context.variables[kTmpdirVariable] =
      join_path(resolve_links(temporary).back(), kTmpdirPrefix + random_hex(kTmpdirDigits / 2));
  context.enter(std::string(context.folder));
  const std::string& home = context.homes.front();
  const bool is_confined = context.is_confined = seems_confined();
  // Root may have kept a user's HOME, and must leave no folder of its own there.
  struct stat status {};
  context.keeps_state = !is_confined && stat(home.c_str(), &status) == 0 && status.st_uid == geteuid() &&
                        access(home.c_str(), W_OK) == 0;
  if (!is_confined) {
    context.writable_places = read_writable_places(home);
    context.variables[kStateVariable] =
        context.keeps_state ? resolve_links(state_folder_for(context.project.top, home)).back() : "";
    context.variables.erase(kSettingsVariable);
    context.launch_rules = read_launch_rules();
  }

  context.own_programs = {own_program()};
  for (const char* name : {"cordond", "cordon-runc", kGatewayName, kWorkerName})
    context.own_programs.push_back(join_path(parent_path(context.own_programs[0]), name));
  const std::string prefix = parent_path(parent_path(context.own_programs[0]));
  // The portable packages' programs look there first for every library.
  if (std::string libraries = join_path(prefix, "lib/cordon"); may_exist(libraries))
    context.own_programs.push_back(std::move(libraries));
  const std::string guard = join_path(prefix, kGitGuardPath);
  if (access(guard.c_str(), X_OK) == 0) context.git_guard = guard;
  context.own_programs.push_back(guard);
  context.resolver = read_resolver_settings(std::ifstream(kResolvConf));
  return context;
}

}  // namespace cordon
