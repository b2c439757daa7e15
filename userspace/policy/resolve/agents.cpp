#include "policy/resolve/agents.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/model/glob.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

constexpr std::array kAgents = {
    Agent{.name = "claude",
          .variable = "CLAUDE_CONFIG_DIR",
          .usual = "~/.claude",
          .within = "",
          .linked = "CLAUDE.md rules commands agents skills hooks workflows output-styles themes plugins "
                    "keybindings.json",
          .copied = "settings.json remote-settings.json policy-limits.json",
          .login = ".credentials.json",
          .login_variable = "CLAUDE_SECURESTORAGE_CONFIG_DIR",
          .instructions = "CLAUDE.md CLAUDE.local.md"},
    Agent{.name = "codex",
          .variable = "CODEX_HOME",
          .usual = "~/.codex",
          .within = "",
          .linked = "AGENTS.md AGENTS.override.md prompts rules skills agents hooks plugins",
          .copied = "config.toml hooks.json .env",
          .login = "auth.json",
          .instructions = ""},
    Agent{.name = "gemini",
          .variable = "GEMINI_CLI_HOME",
          .usual = "~",
          .within = ".gemini",
          .linked = "GEMINI.md commands skills agents policies hooks extensions keybindings.json",
          .copied = "settings.json trustedFolders.json google_accounts.json .env",
          .login = "oauth_creds.json",
          .instructions = ""}};

class AgentRules {
 public:
  AgentRules(std::vector<Rule>& rules, const AgentFolders& folders, const Context& context)
      : rules_(rules), folders_(folders), agent_(folders.agent), context_(context) {}

  void add_all() {
    for (const RuleKind kind : {RuleKind::kWrite, RuleKind::kProtectExcept, RuleKind::kSecretExcept})
      add(kind, escape_glob(join_path(context_.variable(kStateVariable), agent_.name)));
    for (const std::string& name : split(std::string(agent_.linked) + ' ' + agent_.copied, ' '))
      add(RuleKind::kReadOnly, escape_glob(join_path(folders_.own, name)));
    for (const std::string& name : split(agent_.linked, ' ')) show(join_path(folders_.users, name));
    for (std::string above = context_.project.top; above != "/";) {
      above = parent_path(above);
      for (const std::string& name : split(agent_.instructions, ' ')) show_instructions(above, name);
    }
    // Claude Code locks its whole folder from beside it.
    if (agent_.login_variable != nullptr) add(RuleKind::kWrite, escape_glob(folders_.own) + ".lock");
    // Wherever the user keeps it.
    for (const std::string& reading :
         readings_despite_loops(join_path(folders_.login, agent_.login), context_.links))
      add(RuleKind::kDeny, escape_glob(reading));
  }

 private:
  void add(RuleKind kind, const std::string& pattern) {
    rules_.push_back({kind, pattern, folders_.rule.origin, folders_.rule.source, pattern});
  }

  // With no source, these lift no denial. Skills are often links into a checkout.
  void show(const std::string& path, bool follows_entries = true) {
    constexpr size_t kMaxEntries = 500;
    const std::optional<std::string> real = resolve_unplanted(path, context_);
    if (!real || is_known_missing(*real, context_.links) || context_.is_too_wide(*real)) return;
    rules_.push_back({RuleKind::kRead, path, folders_.rule.origin, 0, escape_glob(*real)});
    if (!follows_entries) return;
    for (const std::string& link : links_in(*real, kMaxEntries)) show(join_path(*real, link), false);
  }

  // Such a folder may be a stranger's, whose links must lead to nothing else.
  void show_instructions(const std::string& folder, const std::string& name) {
    const std::string real = readings_despite_loops(join_path(folder, name), context_.links).back();
    struct stat status {};
    if (parent_path(real) == folder && real.ends_with(".md") && lstat(real.c_str(), &status) == 0 &&
        S_ISREG(status.st_mode))
      show(real, false);
  }

  std::vector<Rule>& rules_;
  const AgentFolders& folders_;
  const Agent& agent_;
  const Context& context_;
};

}  // namespace

std::vector<AgentFolders> agents_of(const Policy& policy, const Context& context) {
  std::vector<AgentFolders> found;
  const std::string& state = context.variable(kStateVariable);
  for (const Rule& rule : policy.rules) {
    if (rule.kind != RuleKind::kAgent) continue;
    const auto* agent = std::ranges::find(kAgents, rule.pattern, &Agent::name);
    if (agent == kAgents.end())
      throw rule.error("Cordon knows no such agent", "Name claude, codex or gemini.");
    const auto value_of = [&context](const char* variable, const std::string& otherwise) {
      const std::string given = variable != nullptr ? context.variable(variable) : "";
      if (given.empty()) return otherwise;
      return absolute_path(context.folder, given);
    };
    const std::string users =
        join_path(value_of(agent->variable, context.expand(agent->usual)), agent->within);
    found.push_back({*agent, rule, users, value_of(agent->login_variable, users),
                     state.empty() ? "" : join_path(join_path(state, agent->name), agent->within)});
  }
  return found;
}

std::string claude_state_file(const AgentFolders& folders, const Context& context) {
  const bool is_moved = !context.variable(folders.agent.variable).empty();
  return join_path(is_moved ? folders.users : context.homes.front(), ".claude.json");
}

std::vector<Rule> rules_for_agents(const Policy& policy, const Context& context) {
  std::vector<Rule> rules;
  for (const AgentFolders& folders : agents_of(policy, context)) {
    if (!folders.own.empty()) AgentRules(rules, folders, context).add_all();
  }
  return rules;
}

}  // namespace cordon
