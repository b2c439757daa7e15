#include "policy/resolve/github_repository.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "base/user_files.h"
#include "policy/model/request_rules.h"
#include "policy/resolve/git_config.h"

namespace cordon {
namespace {

bool is_repository_name(std::string_view text) {
  return std::ranges::count(text, '/') == 1 && split(text, '/').size() == 2 &&
         lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_./") == std::string::npos;
}

std::string repository_at(std::string_view url) {
  const size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  const size_t end = url.find(scheme != std::string_view::npos ? '/' : ':');
  const std::string_view authority = url.substr(0, end);
  const std::string host = lower_case(authority.substr(authority.rfind('@') + 1));
  if (end == std::string_view::npos || !has_word("github.com ssh.github.com", host.substr(0, host.find(':'))))
    return "";
  url.remove_prefix(end + 1);
  for (const std::string_view ending : {"/", ".git"}) {
    if (url.ends_with(ending)) url.remove_suffix(ending.size());
  }
  return std::string(is_repository_name(url) ? url : "");
}

}  // namespace

std::string github_origin_in(std::string_view git_config) {
  for (const GitSetting& setting : parse_git_config(git_config)) {
    if (setting.is("remote", "url") && setting.subsection == "origin")
      return repository_at(setting.value.value_or(""));
  }
  return "";
}

std::string github_origin_of(const Context& context) {
  if (context.project.git_folders.empty()) return "";
  return github_origin_in(
      read_plain_file(join_path(context.project.git_folders.back(), "config"), kMaxSettingsBytes)
          .value_or(""));
}

std::string github_note_for(const std::string& git_folder, const std::string& home) {
  struct statx status {};
  checked(statx(AT_FDCWD, git_folder.c_str(), 0, STATX_INO | STATX_BTIME, &status), "look at", git_folder);
  return fmt::format("{}/github/{}-{}.{}", user_state_folder(home), status.stx_ino, status.stx_btime.tv_sec,
                     status.stx_btime.tv_nsec);
}

void keep_github_repository(const Policy& running, Context& context) {
  const std::string ending = fmt::format("{}${{{}}}", kGraphqlPullRequest, kGithubVariable);
  for (const Rule& rule : running.rules) {
    if (rule.text.ends_with(ending) && context.variable(kGithubVariable).empty())
      context.variables[kGithubVariable] = rule.pattern.substr(rule.pattern.rfind(':') + 1);
  }
}

std::string own_github_repository(const Context& context) {
  if (const std::string& given = context.variable(kGithubVariable); !given.empty()) {
    if (is_repository_name(given)) return given;
    throw Error(fmt::format("{} is not a repository's name", kGithubVariable), "Set it to OWNER/NAME.");
  }
  std::string origin = github_origin_of(context);
  if (origin.empty()) return origin;
  const std::optional<std::string> noted = read_plain_file(
      github_note_for(context.project.git_folders.back(), context.homes.front()), kMaxRuleBytes);
  if (!noted || lower_case(*noted) == lower_case(origin)) return origin;
  throw Error(fmt::format("this project's origin was {}, and is now {}; a sandbox may have changed it",
                          noted->empty() ? "not on GitHub" : *noted, origin),
              fmt::format("If you mean that, start it once with {}={} set.", kGithubVariable, origin));
}

}  // namespace cordon
