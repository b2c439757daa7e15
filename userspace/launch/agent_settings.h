// An agent's settings, with stand-ins for its own log-in, and no other secret.
#pragma once

#include <string>

#include "launch/secrets/issued_secrets.h"

namespace cordon {

struct SettingsFilter {
  const Policy& policy;
  const IssuedSecrets& secrets;
};

// `path` tells the format. Values are kept or removed as the policy does with variables of their names.
std::string harmless_agent_settings(const std::string& path, const std::string& text,
                                    const SettingsFilter& filter);

// Claude Code's own `.claude.json`, brought up to date with the user's account, preferences and MCP servers,
// and with what the user's says of this project. `path` is the user's.
std::string merged_claude_state(const std::string& own, const std::string& path, const std::string& users,
                                const std::string& project, const SettingsFilter& filter);

// The stand-in for an agent's log-in, with the log-ins to MCP servers that the sandbox has made itself. Empty
// if there is neither.
std::string merged_login(const std::string& own, const std::string& stand_in);

}  // namespace cordon
