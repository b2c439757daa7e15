#include "launch/settings_copies.h"

#include <algorithm>

#include "base/text.h"
#include "base/untrusted_folder.h"
#include "launch/git_settings.h"
#include "launch/users_settings.h"
#include "policy/model/coverage.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_config.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

constexpr const char* kCopiesFolder = ".settings";
constexpr const char* kGitIncludes = "git-repositories";

// The tool reads a granted file itself.
std::optional<std::string> settings_to_copy(const std::string& path, const Policy& policy,
                                            const Context& context) {
  const std::optional<std::string> text = read_users_settings(path, policy, context);
  return text && !is_granted_by_user(policy, resolve_links(path).back()) ? text : std::nullopt;
}

}  // namespace

SettingsCopies::SettingsCopies(const Policy& policy, const Context& context, Environment& variables) {
  // A run inside a sandbox uses that one's copies.
  if (policy.last(RuleKind::kScreen) == nullptr || context.variables.contains(kSettingsVariable)) return;
  tmpdir_ = context.variables.at(kTmpdirVariable);
  variables[kSettingsVariable] = join_path(tmpdir_, kCopiesFolder);
  add_git_setting(variables, "include.path", path_of(kGitIncludes));
  // A policy that shows no tools shows none of their settings.
  if (names_path(policy, RuleKind::kScreen, join_path(context.real_home, ".gitconfig")))
    copy_git(policy, context, variables);
  if (!policy.is_on(RuleKind::kTools)) return;
  copy_npm(policy, context, variables);
  copy_others(policy, context, variables);
}

std::string SettingsCopies::path_of(const std::string& name) const {
  return join_path(join_path(tmpdir_, kCopiesFolder), name);
}

std::string SettingsCopies::add(const std::string& name, std::string text) {
  texts_[name] = std::move(text);
  return path_of(name);
}

void SettingsCopies::copy_git(const Policy& policy, const Context& context, Environment& variables) {
  std::vector<std::string> texts = global_git_settings(policy, context, path_of("gitconfig-"));
  if (texts.empty()) return;
  for (size_t number = 0; number < texts.size(); number++)
    add("gitconfig-" + std::to_string(number), std::move(texts[number]));
  variables["GIT_CONFIG_GLOBAL"] = path_of("gitconfig-0");
  for (const std::string& file : global_git_configs(context))
    replaced_.insert(readings_despite_loops(file, nullptr).back());
}

// npm has no variable for a project's file, so that one's settings follow the user's.
void SettingsCopies::copy_npm(const Policy& policy, const Context& context, Environment& variables) {
  std::string users = context.expand("~/.npmrc");
  for (const char* name : {"NPM_CONFIG_USERCONFIG", "npm_config_userconfig"}) {
    if (context.variable(name).starts_with('/')) users = context.variable(name);
  }
  std::optional<std::string> text = settings_to_copy(users, policy, context);
  for (const std::string& folder : std::set{context.project.top, context.folder}) {
    const std::string path = join_path(folder, ".npmrc");
    const std::optional<std::string> projects = settings_to_copy(path, policy, context);
    if (!projects || !holds_secret(*projects) || is_granted_by_user(policy, users)) continue;
    text = text.value_or("") + '\n' + *projects;
    replaced_.insert(path);
  }
  if (!text) return;
  variables.erase("NPM_CONFIG_USERCONFIG");
  variables["npm_config_userconfig"] = add("npmrc", without_secrets(*text));
}

void SettingsCopies::copy_others(const Policy& policy, const Context& context, Environment& variables) {
  const auto copy_first = [&](std::initializer_list<const char*> paths, const char* name) -> std::string {
    for (const char* path : paths) {
      if (const auto text = settings_to_copy(context.expand(path), policy, context))
        return add(name, without_secrets(*text));
    }
    return {};
  };
  if (const std::string copy =
          copy_first({"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/.pip/pip.conf"}, "pip.conf");
      !copy.empty())
    variables["PIP_CONFIG_FILE"] = copy;
  if (const std::string copy = copy_first({"$GOENV", "$XDG_CONFIG_HOME/go/env"}, "goenv"); !copy.empty())
    variables["GOENV"] = copy;
  // With UV_CONFIG_FILE, uv would pass over the project's own settings.
  if (!copy_first({"$XDG_CONFIG_HOME/uv/uv.toml"}, "uv/uv.toml").empty()) {
    std::string& folders = variables["XDG_CONFIG_DIRS"];
    folders = path_of("") + ':' + (folders.empty() ? "/etc/xdg" : folders);
  }
}

void SettingsCopies::write(const std::string& name, const std::string& text) const {
  UntrustedFolder(tmpdir_).write(join_path(kCopiesFolder, name), text);
}

void SettingsCopies::write() const {
  for (const auto& [name, text] : texts_) write(name, text);
}

bool SettingsCopies::replace(const std::string& path, const std::string& text) {
  if (replaced_.contains(path)) return true;
  const std::string git_folder = parent_path(path);
  const bool is_gits = path.ends_with("/config") && (git_folder.ends_with(".git") ||
                                                     git_folder.find(".git/modules/") != std::string::npos);
  const std::optional<std::string> settings =
      is_gits && !tmpdir_.empty() ? repository_git_settings(text, git_folder) : std::nullopt;
  if (!settings) return false;
  const std::string name = "git-" + std::to_string(std::hash<std::string>()(path));
  write(name, *settings);
  if (const std::string lines = git_include_for(git_folder, path_of(name));
      git_includes_.find(lines) == std::string::npos)
    write(kGitIncludes, git_includes_ += lines);
  return true;
}

}  // namespace cordon
