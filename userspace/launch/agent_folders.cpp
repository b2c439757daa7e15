#include "launch/agent_folders.h"

#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "launch/agent_settings.h"
#include "launch/users_settings.h"
#include "policy/resolve/agents.h"

namespace cordon {
namespace {

constexpr size_t kMaxAgentFileBytes = 64 << 20;

class AgentFolder {
 public:
  AgentFolder(const UntrustedFolder& state, const AgentFolders& folders, const Policy& policy,
              const Context& context, const IssuedSecrets& secrets)
      : own_(state.enter(join_path(folders.agent.name, folders.agent.within))),
        folders_(folders),
        policy_(policy),
        context_(context),
        secrets_(secrets) {}

  void fill() const {
    const Agent& agent = folders_.agent;
    for (const std::string& name : split(agent.linked, ' ')) {
      const std::string path = join_path(folders_.users, name);
      access(path.c_str(), F_OK) == 0 ? own_.link(name, path) : own_.remove(name);
    }
    write_login();
    for (const std::string& name : split(agent.copied, ' ')) {
      const std::string path = join_path(folders_.users, name);
      const std::optional<std::string> text = read_users(path);
      text ? own_.update(name, harmless_agent_settings(path, *text, {policy_, secrets_})) : own_.remove(name);
    }
    if (agent.name == std::string_view("claude")) merge_claude_state();
  }

 private:
  [[nodiscard]] std::optional<std::string> read_users(const std::string& path) const {
    return read_users_settings(path, policy_, context_, kMaxAgentFileBytes);
  }

  void write_login() const {
    const char* name = folders_.agent.login;
    const auto issued = secrets_.logins.find(folders_.agent.name);
    const std::string text = merged_login(own_.read(name, kMaxAgentFileBytes).value_or(""),
                                          issued != secrets_.logins.end() ? issued->second : "");
    text.empty() ? own_.remove(name) : own_.update(name, text);
  }

  void merge_claude_state() const {
    const std::string name = ".claude.json";
    const std::string path = claude_state_file(folders_, context_);
    if (const std::optional<std::string> users = read_users(path); users && !users->empty()) {
      own_.update(name, merged_claude_state(own_.read(name, kMaxAgentFileBytes).value_or(""), path, *users,
                                            context_.project.top, {policy_, secrets_}));
    }
  }

  UntrustedFolder own_;
  const AgentFolders& folders_;
  const Policy& policy_;
  const Context& context_;
  const IssuedSecrets& secrets_;
};

}  // namespace

void point_agents_at_own_folders(Environment& variables, const Policy& policy, const Context& context) {
  for (const AgentFolders& folders : agents_of(policy, context)) {
    if (folders.own.empty()) {
      throw folders.rule.error("there is no private state to keep the agent's folder in",
                               "Start it outside any sandbox, with a HOME that you can write to.");
    }
    variables[folders.agent.variable] = join_path(context.variable(kStateVariable), folders.agent.name);
    if (folders.agent.login_variable != nullptr) variables.erase(folders.agent.login_variable);
  }
}

void fill_agent_folders(const UntrustedFolder& state, const Policy& policy, const Context& context,
                        const IssuedSecrets& secrets) {
  for (const AgentFolders& folders : agents_of(policy, context)) {
    AgentFolder(state, folders, policy, context, secrets).fill();
    // Gemini looks for the skills that all agents share beside its own folder.
    if (*folders.agent.within != '\0')
      state.enter(folders.agent.name).link(".agents", join_path(parent_path(folders.users), ".agents"));
  }
}

}  // namespace cordon
