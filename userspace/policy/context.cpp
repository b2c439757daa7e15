#include "policy/context.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/paths.h"
#include "base/text.h"
#include "policy/launch_rules.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

// Where a one-line git pointer file leads. A repository is not trusted, so this may be any kind of file.
std::string follow_pointer(const std::string& file, std::string_view prefix) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored) || fs::file_size(file, ignored) > PATH_MAX) return {};
  std::string line;
  std::getline(std::ifstream(file), line);
  if (!line.starts_with(prefix)) return {};
  return fs::canonical(fs::path(file).parent_path() / line.substr(prefix.size()), ignored);
}

}  // namespace

Environment current_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; entry++) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

std::string linked_git_folder(const std::string& folder) {
  std::string top = folder;
  std::error_code ignored;
  while (top != "/" && !fs::exists(join_path(top, ".git"), ignored)) top = parent_path(top);
  const std::string pointer = join_path(top, ".git");
  const std::string entry = follow_pointer(pointer, "gitdir: ");
  // Anyone can write a `.git` file, so the repository must point back.
  if (entry.empty() || follow_pointer(join_path(entry, "gitdir"), "") != pointer) return {};
  const std::string common = parent_path(parent_path(entry));
  // Only under such a name do the presets protect its hooks.
  return parent_path(entry) == join_path(common, "worktrees") && common.ends_with(".git") ? common : "";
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
  passwd entry{};
  passwd* account = nullptr;
  std::array<char, 16384> buffer;  // NOLINT(*-member-init): getpwuid_r() fills it.
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &account);
  for (const std::string& home :
       {given("HOME", ""), std::string(account != nullptr ? account->pw_dir : "")}) {
    if (home.starts_with('/') && (context.homes.empty() || context.homes[0] != home))
      context.homes.push_back(home);
  }
  if (context.homes.empty()) throw Error("cannot tell where home is", "Set HOME to an absolute path.");

  std::string temporary = given("TMPDIR", "/tmp");
  if (!fs::is_directory(temporary, failure)) temporary = "/tmp";
  context.variables[kTmpdirVariable] =
      join_path(resolve_links(temporary).back(), kTmpdirPrefix + random_hex(kTmpdirDigits / 2));
  context.variables[kFolderVariable] = context.folder;
  context.variables[kGitFolderVariable] = linked_git_folder(context.folder);

  const std::string program = own_program();
  context.own_programs = {program, join_path(parent_path(program), "cordond")};
  context.resolver = read_resolver_settings(std::ifstream(kResolvConf));
  context.launch_rules = read_launch_rules();
  return context;
}

}  // namespace cordon
