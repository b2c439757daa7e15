#include "launch/github_notes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/untrusted_folder.h"
#include "base/user_files.h"
#include "host/ownership.h"
#include "policy/resolve/github_repository.h"

namespace cordon {
namespace {

void write_note(const std::string& note, const std::string& origin, const Context& context) {
  if (!context.keeps_state) return;
  make_private_folders(parent_path(note));
  UntrustedFolder(parent_path(note)).update(note.substr(note.rfind('/') + 1), origin);
}

}  // namespace

void note_github_origin(const Policy& policy, const Context& context) {
  if (std::ranges::none_of(policy.rules, [](const Rule& rule) {
        return is_request_rule(rule.kind) && rule.text.find(kGithubVariable) != std::string::npos;
      }))
    return;
  const std::string origin = github_origin_of(context);
  if (lower_case(origin) != lower_case(own_github_repository(context))) return;
  const std::string& git_folder = context.project.git_folders.back();
  const std::string note = github_note_for(git_folder, context.homes.front());
  if (context.variable(kGithubVariable).empty() && !may_exist(note) &&
      is_made_by_sandbox(join_path(git_folder, "config"))) {
    throw Error(fmt::format("a sandbox made this repository, and chose {} as its origin", origin),
                fmt::format("If you mean that, start it once with {}={} set.", kGithubVariable, origin));
  }
  write_note(note, origin, context);
}

void note_former_origin(const std::string& git_folder, const std::string& origin) {
  const Context context = Context::of_this_process("/");
  const std::string note = github_note_for(git_folder, context.homes.front());
  if (!may_exist(note)) write_note(note, origin, context);
}

}  // namespace cordon
