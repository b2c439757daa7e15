#include "launch/git_settings.h"

#include <algorithm>
#include <cstdlib>

#include "launch/users_settings.h"
#include "policy/model/coverage.h"
#include "policy/model/glob.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/git_config.h"

namespace cordon {
namespace {

std::vector<GitSetting> harmless_settings(std::string_view text) {
  std::vector<GitSetting> kept;
  for (GitSetting& setting : parse_git_config(text)) {
    if (setting.subsection) setting.subsection = without_logins_in_urls(*setting.subsection);
    if (setting.value) setting.value = without_logins_in_urls(*setting.value);
    if (!holds_secret(setting.subsection.value_or("")) &&
        !holds_secret(setting.key + " = " + setting.value.value_or("")))
      kept.push_back(std::move(setting));
  }
  return kept;
}

// A condition such as `gitdir:./work/` starts at the file that holds it.
void anchor_condition(GitSetting& include, const std::string& folder) {
  const size_t dot = include.subsection ? include.subsection->find(":./") : std::string::npos;
  if (dot != std::string::npos && include.subsection->starts_with("gitdir"))
    include.subsection->replace(dot + 1, 1, escape_glob(folder));
}

class GlobalGitSettings {
 public:
  GlobalGitSettings(const Policy& policy, const Context& context, std::string prefix)
      : policy_(policy), context_(context), prefix_(std::move(prefix)) {}

  std::vector<std::string> copy() {
    for (const std::string& file : global_git_configs(context_)) {
      const std::vector<GitSetting> settings = read(file);
      texts_[0] += format_git_config(settings);
    }
    const bool is_elsewhere = context_.variables.contains("GIT_CONFIG_GLOBAL") && !texts_[0].empty();
    return has_secret_ || is_elsewhere || texts_.size() > 1 ? std::move(texts_) : std::vector<std::string>();
  }

 private:
  std::vector<GitSetting> read(const std::string& file) {
    constexpr size_t kMaxFiles = 100;
    const std::optional<std::string> text = read_users_settings(file, policy_, context_);
    if (!text || texts_.size() > kMaxFiles) return {};
    const bool is_granted = is_granted_by_user(policy_, file);
    has_secret_ |= !is_granted && holds_secret(*text);
    std::vector<GitSetting> settings = is_granted ? parse_git_config(*text) : harmless_settings(*text);
    for (GitSetting& setting : settings) {
      if (!setting.includes_file()) continue;
      const size_t number = texts_.size();
      texts_.emplace_back();
      const std::vector<GitSetting> included =
          read(path_in_git_config(setting.value.value_or(""), parent_path(file), context_));
      texts_[number] = format_git_config(included);
      setting.value = prefix_ + std::to_string(number);
      anchor_condition(setting, parent_path(file));
    }
    return settings;
  }

  const Policy& policy_;
  const Context& context_;
  const std::string prefix_;
  std::vector<std::string> texts_ = {""};
  bool has_secret_ = false;
};

}  // namespace

std::vector<std::string> global_git_settings(const Policy& policy, const Context& context,
                                             const std::string& prefix) {
  return GlobalGitSettings(policy, context, prefix).copy();
}

std::optional<std::string> repository_git_settings(std::string_view text, const std::string& git_folder) {
  std::vector<GitSetting> settings = harmless_settings(text);
  // git takes these from the original alone.
  if (std::ranges::any_of(settings,
                          [](const GitSetting& setting) { return setting.section == "extensions"; }))
    return std::nullopt;
  // The sandbox reads an included file itself, or not at all: a repository could name any.
  for (GitSetting& setting : settings) {
    if (!setting.includes_file()) continue;
    if (const std::string file = setting.value.value_or(""); file.find_first_of("/~") != 0)
      setting.value = join_path(git_folder, file);
    anchor_condition(setting, git_folder);
  }
  return format_git_config(settings);
}

std::string git_include_for(const std::string& git_folder, const std::string& file) {
  const std::string condition = "gitdir:" + escape_glob(git_folder);
  return format_git_config(
      {{"includeif", condition, "path", file}, {"includeif", condition + "/worktrees/*", "path", file}});
}

void add_git_setting(Environment& variables, const std::string& key, const std::string& value) {
  std::string& count = variables["GIT_CONFIG_COUNT"];
  const unsigned long number = std::strtoul(count.c_str(), nullptr, 10);
  count = std::to_string(number + 1);
  variables["GIT_CONFIG_KEY_" + std::to_string(number)] = key;
  variables["GIT_CONFIG_VALUE_" + std::to_string(number)] = value;
}

}  // namespace cordon
