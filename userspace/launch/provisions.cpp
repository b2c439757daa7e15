#include "launch/provisions.h"

#include <sys/stat.h>

#include "base/surroundings.h"
#include "base/text.h"
#include "launch/agent_folders.h"
#include "launch/cache_redirects.h"
#include "launch/cargo_home.h"
#include "launch/git_settings.h"
#include "launch/github_notes.h"
#include "launch/private_state.h"
#include "policy/model/coverage.h"
#include "policy/model/glob.h"
#include "policy/resolve/environment.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

void make_named_folders(const Policy& policy) {
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kMkdir && mkdir(unescape_glob(rule.pattern).c_str(), S_IRWXU) != 0 &&
        errno != EEXIST)
      throw rule.error(system_error("make it").what(), "Make the folder above it first.");
  }
}

// A run inside a sandbox keeps to that one's choice, since the guard may be out of its reach.
void put_git_guard_on_path(Environment& variables, const Policy& policy, const Context& context) {
  const std::string& guard = context.git_guard;
  const auto path = variables.find("PATH");
  if (guard.empty() || path == variables.end()) return;
  const std::string given = std::exchange(path->second, without_folder(path->second, parent_path(guard)));
  const bool may_run =
      is_readable(policy, guard) && std::ranges::none_of(policy.rules, [&](const Rule& rule) {
        return rule.kind == RuleKind::kExecDeny && covers(rule.pattern, guard);
      });
  if (may_run &&
      (context.is_confined ? given != path->second
                           : policy.last(RuleKind::kProtect) != nullptr && find_on_path("git", X_OK)))
    path->second = parent_path(guard) + ":" + path->second;
}

}  // namespace

Provisions::Provisions(const Policy& policy, const Context& context, const IssuedSecrets& secrets,
                       const std::optional<Environment>& given)
    : policy_(policy), context_(context), secrets_(secrets), variables_(given.value_or(context.variables)) {
  for (const char* name :
       {kTmpdirVariable, kGitFolderVariable, kFolderVariable, kProjectVariable, kStateVariable})
    variables_.erase(name);
  for (const std::string& name : secrets.withheld_variables) variables_.erase(name);
  removed_ = remove_denied_variables(policy, variables_);
  std::erase_if(removed_, [&secrets](const std::string& name) { return secrets.variables.contains(name); });
  if (!secrets.folder.empty()) tmpdir_ = parent_path(secrets.folder);
  if (const std::string& tmpdir = context.variables.at(kTmpdirVariable);
      names_path(policy, RuleKind::kWrite, tmpdir)) {
    variables_["TMPDIR"] = tmpdir_ = tmpdir;
    const std::string& state = context.variable(kStateVariable);
    keeps_cache_ = !state.empty() && names_path(policy, RuleKind::kWrite, join_path(state, kCachePart));
    if (keeps_cache_) variables_[kStateVariable] = state;
    cache_ = join_path(keeps_cache_ ? state : tmpdir, kCachePart);
    redirect_caches(variables_, policy, context, cache_);
    copies_ = SettingsCopies(policy, context, variables_);
  }
  point_agents_at_own_folders(variables_, policy, context);
  put_git_guard_on_path(variables_, policy, context);
  if (variables_.contains("PATH")) search_path_ = variables_.at("PATH");
  secrets.give_stand_ins(variables_);
  set_variables(policy, variables_);
  // A secret may be in another variable too.
  for (auto& [name, value] : variables_) value = secrets.masked(std::move(value));
}

Screener Provisions::screener() const { return {policy_, copies_}; }

void Provisions::make_files() const {
  remember_writable_places(policy_, context_);
  make_named_folders(policy_);
  copies_.write();
  for (const auto& [name, text] : secrets_.files)
    UntrustedFolder(tmpdir_).write(join_path(secrets_.folder.substr(tmpdir_.size() + 1), name), text);
  if (context_.keeps_state) note_github_origin(policy_, context_);
  // A run inside a sandbox finds the state as that one's launcher left it.
  if (!context_.keeps_state || (!keeps_cache_ && policy_.last(RuleKind::kAgent) == nullptr)) return;
  make_private_state(context_);
  const UntrustedFolder state(context_.variable(kStateVariable));
  fill_agent_folders(state, policy_, context_, secrets_);
  if (!keeps_cache_) return;
  const UntrustedFolder cache = state.enter(kCachePart);
  const auto cargo = variables_.find("CARGO_HOME");
  if (policy_.is_on(RuleKind::kTools) && cargo != variables_.end() && path_beneath(cargo->second, cache_))
    fill_cargo_home(cache, policy_, context_);
}

}  // namespace cordon
