// The agents that can be given a folder of their own in a project's private state, and what they see there of
// the user's. The lists hold names in the agent's folder, separated by blanks.
#pragma once

#include <string>
#include <vector>

#include "policy/model/model.h"
#include "policy/resolve/context.h"

namespace cordon {

struct Agent {
  const char* name;
  const char* variable;        // moves its folder
  const char* usual;           // that variable's value by default
  const char* within;          // leads from that value to the folder
  const char* linked;          // instructions, skills and plugins
  const char* copied;          // settings, which may hold secrets
  const char* login;           // it gets a stand-in for this
  const char* login_variable;  // keeps the user's log-in apart from the folder
  const char* instructions;    // files that it looks for in each folder above the project
};

struct AgentFolders {
  const Agent& agent;
  const Rule& rule;
  std::string users;
  std::string login;
  std::string own;  // empty if there is no private state
};

// Those that the policy names. Throws for an unknown one.
std::vector<AgentFolders> agents_of(const Policy& policy, const Context& context);

// The user's .claude.json.
std::string claude_state_file(const AgentFolders& folders, const Context& context);

std::vector<Rule> rules_for_agents(const Policy& policy, const Context& context);

}  // namespace cordon
