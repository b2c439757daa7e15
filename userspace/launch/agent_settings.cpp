#include "launch/agent_settings.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/paths.h"
#include "base/text.h"
#include "launch/users_settings.h"
#include "policy/model/secret_shapes.h"
#include "policy/resolve/environment.h"

namespace cordon {
namespace {

using Json = nlohmann::json;

constexpr const char* kApprovedKeys = "customApiKeyResponses";
constexpr std::array kClaudesUserKeys = {"hasCompletedOnboarding",
                                         "lastOnboardingVersion",
                                         "oauthAccount",
                                         "primaryApiKey",
                                         kApprovedKeys,
                                         "userID",
                                         "theme",
                                         "editorMode",
                                         "preferredNotifChannel",
                                         "autoCompactEnabled",
                                         "mcpServers"};
constexpr const char* kTrustKey = "hasTrustDialogAccepted";
constexpr std::array kClaudesProjectKeys = {
    kTrustKey,           "allowedTools", "mcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers",
    "disabledMcpServers"};

bool is_removed(const std::string& name, const std::string& value, const SettingsFilter& filter) {
  Environment variable = {{name, value}};
  // Codex's `env_key` names a variable.
  return name != "env_key" && !filter.secrets.holds_stand_in(value) &&
         !remove_denied_variables(filter.policy, variable).empty();
}

// Claude Code remembers a key by its end, which is a part of the secret.
void approve_stand_ins(Json& responses, const IssuedSecrets& secrets) {
  static constexpr size_t kEndBytes = 20;
  const auto end_of = [](const std::string& key) {
    return key.substr(key.size() - std::min(key.size(), kEndBytes));
  };
  Json shown = Json::object();
  for (const auto& [answer, ends] : responses.items()) {
    shown[answer] = Json::array();
    for (const Credential& credential : secrets.vault.credentials) {
      if (!credential.real.text.empty() && std::ranges::count(ends, Json(end_of(credential.real.text))) != 0)
        shown[answer].push_back(end_of(credential.stand_in.text));
    }
  }
  responses = std::move(shown);
}

// An empty text keeps the file valid, which a missing member may not.
void blank_secrets(Json& json, const SettingsFilter& filter) {
  std::string before;
  for (const auto& [key, value] : json.items()) {
    if (key == kApprovedKeys) {
      approve_stand_ins(value, filter.secrets);
    } else if (key == "apiKeyHelper") {
      value = filter.secrets.key_helper.empty() ? "" : "echo " + filter.secrets.key_helper;
    } else if (value.is_structured()) {
      blank_secrets(value, filter);
    } else if (value.is_string()) {
      const std::string text = filter.secrets.masked(value.get<std::string>());
      // In a list of arguments, a flag names the next one.
      const std::string name = json.is_object() ? key : (before.starts_with('-') ? before : "value");
      value = is_removed(name, text, filter) ? "" : text;
      before = text;
    }
  }
}

// The launcher gives these itself, and what the settings say of them would take its place.
void drop_given_variables(Json& settings, const IssuedSecrets& secrets) {
  if (!settings.contains("env") || !settings["env"].is_object()) return;
  Json& variables = settings["env"];
  for (const auto& [name, value] : Json(variables).get<Json::object_t>()) {
    const bool is_given = secrets.variables.contains(name) || secrets.withheld_variables.contains(name);
    if (is_given && !(value.is_string() && secrets.holds_stand_in(value.get<std::string>())))
      variables.erase(name);
  }
}

Json parse_settings(const std::string& text) { return Json::parse(text, nullptr, false, true); }

Json users_settings(const std::string& path, const std::string& text) {
  Json json = parse_settings(text);
  if (!json.is_object())
    throw Error(path + " is not a JSON object, so its secrets cannot be taken out", "Mend it, or remove it.");
  return json;
}

std::string harmless_lines(const std::string& text, const SettingsFilter& filter) {
  return without_secrets(filter.secrets.masked(text), [&filter](std::string_view line) {
    const auto assignment = assignment_in(line);
    // Only a name that the policy keeps survives this value.
    return assignment && (filter.secrets.holds_stand_in(assignment->second) ||
                          !is_removed(assignment->first, "password=1234", filter));
  });
}

// The sandbox wrote this, and copying it takes stack for each level.
Json sandboxes_json(const std::string& text) {
  constexpr int kMaxContainers = 8000;
  const bool is_shallow =
      std::ranges::count_if(text, [](char byte) { return byte == '[' || byte == '{'; }) <= kMaxContainers;
  return parse_settings(is_shallow ? text : "");
}

}  // namespace

std::string harmless_agent_settings(const std::string& path, const std::string& text,
                                    const SettingsFilter& filter) {
  if (!path.ends_with(".json")) return harmless_lines(text, filter);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return text;
  Json json = users_settings(path, text);
  blank_secrets(json, filter);
  drop_given_variables(json, filter.secrets);
  return json.dump(2) + '\n';
}

std::string merged_claude_state(const std::string& own, const std::string& path, const std::string& users,
                                const std::string& project, const SettingsFilter& filter) {
  const Json all = users_settings(path, users);
  Json shown = Json::object();
  for (const char* key : kClaudesUserKeys) {
    if (all.contains(key)) shown[key] = all[key];
  }
  const Json projects = all.value("projects", Json::object());
  for (const auto& [folder, settings] : projects.items()) {
    for (const std::string key : kClaudesProjectKeys) {
      // Trust in a folder holds beneath it.
      const bool applies =
          path_beneath(folder, project) || (key == kTrustKey && path_beneath(project, folder));
      if (applies && settings.contains(key) && settings[key] != false && !settings[key].empty())
        shown["projects"][folder][key] = settings[key];
    }
  }
  blank_secrets(shown, filter);
  const Json before = sandboxes_json(own);
  Json merged = before.is_object() ? before : Json::object();
  for (const char* key : {"mcpServers", "primaryApiKey"}) merged.erase(key);
  merged.merge_patch(shown);
  return merged == before ? own : merged.dump(2) + '\n';
}

std::string merged_login(const std::string& own, const std::string& stand_in) {
  constexpr const char* kMcpLogins = "mcpOAuth";
  const Json before = sandboxes_json(own);
  if (!before.contains(kMcpLogins)) return stand_in;
  Json merged = parse_settings(stand_in.empty() ? "{}" : stand_in);
  merged[kMcpLogins] = before[kMcpLogins];
  return merged.dump(2) + '\n';
}

}  // namespace cordon
