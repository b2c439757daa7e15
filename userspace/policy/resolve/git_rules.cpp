#include "policy/resolve/git_rules.h"

#include <algorithm>
#include <set>

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "policy/model/glob.h"
#include "policy/resolve/git_config.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

// From githooks(5).
constexpr const char* kHookNames =
    "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg "
    "post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive "
    "post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate "
    "fsmonitor-watchman post-index-change";
constexpr size_t kMaxGitFiles = 100;

const Rule* protection_of_hooks(const Policy& policy) {
  const auto found = std::ranges::find_if(policy.rules, [](const Rule& rule) {
    return rule.kind == RuleKind::kProtect && rule.text == ".git/hooks";
  });
  return found != policy.rules.end() ? &*found : nullptr;
}

class GitRules {
 public:
  GitRules(const Policy& policy, const Context& context)
      : context_(context),
        shows_settings_(policy.is_on(RuleKind::kTools)),
        protection_(protection_of_hooks(policy)) {}

  std::vector<Rule> find() {
    if (protection_ == nullptr && !shows_settings_) return {};
    for (const std::string& file : global_git_configs(context_)) read(file, Whose::kUsers);
    if (context_.project.git_folders.empty()) return std::move(rules_);
    read("/etc/gitconfig", Whose::kRepositorys);
    read(join_path(context_.project.git_folders.back(), "config"), Whose::kRepositorys);
    read(join_path(context_.project.git_folders.front(), "config.worktree"), Whose::kRepositorys);
    return std::move(rules_);
  }

 private:
  // What a repository says may take rights away, but gives none.
  enum class Whose { kUsers, kRepositorys };

  void read(const std::string& file, Whose whose) {
    if (!seen_.insert(readings_despite_loops(file, context_.links).back()).second) return;
    if (seen_.size() > kMaxGitFiles)
      throw Error("git's configuration includes more than 100 files", "Include fewer.");
    for (const GitSetting& setting :
         parse_git_config(read_plain_file(file, kMaxSettingsBytes).value_or(""))) {
      if (!setting.value || setting.value->empty()) continue;
      const std::string& value = *setting.value;
      if (setting.includes_file()) {
        const std::string included = path_in_git_config(value, parent_path(file), context_);
        protect(included, "include.path");
        read(included, whose);
      } else if (setting.is("core", "hookspath")) {
        const std::string hooks = path_in_git_config(value, context_.project.top, context_);
        protect_hooks(hooks);
        if (whose == Whose::kUsers && value.find_first_of("/~") == 0) show(hooks, "core.hooksPath");
      } else if (whose == Whose::kUsers && value.find_first_of("/~") == 0 &&
                 (setting.is("core", "excludesfile") || setting.is("core", "attributesfile") ||
                  setting.is("commit", "template") || setting.is("http", "sslcainfo") ||
                  setting.is("init", "templatedir"))) {
        show(path_in_git_config(value, "/", context_), setting.section + "." + setting.key);
      }
    }
  }

  void show(const std::string& path, const std::string& setting) {
    const std::optional<std::string> real =
        shows_settings_ ? resolve_unplanted(path, context_) : std::nullopt;
    if (real && !context_.is_too_wide(*real))
      rules_.push_back({RuleKind::kRead, path, "git's " + setting, 0, escape_glob(*real)});
  }

  void protect(const std::string& path, const std::string& setting) {
    if (protection_ == nullptr || !protected_.insert(path).second) return;
    if (protected_.size() > kMaxGitFiles * 10 || path.size() > kMaxRuleBytes)
      throw Error("git's configuration names too many files to protect, or too long a path",
                  "Shorten its " + setting + ".");
    for (const std::string& reading : readings_despite_loops(path, context_.links)) {
      rules_.push_back({RuleKind::kProtect, reading, protection_->origin, protection_->source,
                        escape_glob(reading), "git's " + setting + " names it"});
    }
  }

  void protect_hooks(const std::string& folder) {
    const std::string real = readings_despite_loops(folder, context_.links).back();
    // Protecting such a folder whole would leave nothing to work on.
    const bool holds_work = path_beneath(context_.folder, real).has_value();
    if (!holds_work) protect(folder, "core.hooksPath");
    for (const std::string& name : holds_work ? split(kHookNames, ' ') : links_in(real, kMaxGitFiles))
      protect(join_path(folder, name), "core.hooksPath");
  }

  const Context& context_;
  const bool shows_settings_;
  const Rule* const protection_;
  std::set<std::string> seen_;
  std::set<std::string> protected_;
  std::vector<Rule> rules_;
};

}  // namespace

bool protects_git(const Policy& policy) { return protection_of_hooks(policy) != nullptr; }

std::vector<Rule> rules_from_git_config(const Policy& policy, const Context& context) {
  return GitRules(policy, context).find();
}

}  // namespace cordon
