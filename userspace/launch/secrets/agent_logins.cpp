#include "launch/secrets/agent_logins.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "launch/secrets/cloud_logins.h"
#include "launch/secrets/login_file.h"
#include "launch/secrets/secret_origins.h"
#include "launch/users_settings.h"
#include "policy/model/secret_shapes.h"
#include "policy/model/web_host.h"
#include "policy/resolve/agents.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

// The lists are parted by blanks.
struct Vendor {
  std::string_view agent;
  LoginFormat format;
  const char* token_endpoint;
  const char* hosts;
  const char* shown_keys;  // of the log-in's file; null for all
  const char* key_variables;
  const char* base_url_variable;
  const char* vertex_variable = "";
  const char* bedrock_variable = "";
  const char* barred_name = "";
};

constexpr std::array kVendors = {
    Vendor{.agent = "claude",
           .format = {.access = "/claudeAiOauth/accessToken",
                      .refresh = "/claudeAiOauth/refreshToken",
                      .expiry_ms = "/claudeAiOauth/expiresAt",
                      .scope = "/claudeAiOauth/scopes",
                      .lock_folder = ".oauth_refresh.lock"},
           .token_endpoint = "platform.claude.com/v1/oauth/token",
           .hosts = "api.anthropic.com platform.claude.com mcp-proxy.anthropic.com",
           .shown_keys = "claudeAiOauth",
           .key_variables = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
           .base_url_variable = "ANTHROPIC_BASE_URL",
           .vertex_variable = "CLAUDE_CODE_USE_VERTEX",
           .bedrock_variable = "CLAUDE_CODE_USE_BEDROCK",
           .barred_name = "create_api_key"},
    Vendor{.agent = "codex",
           .format = {.access = "/tokens/access_token",
                      .refresh = "/tokens/refresh_token",
                      .id = "/tokens/id_token",
                      .refreshed_at = "/last_refresh",
                      .lock_file = "auth.json.lock"},
           .token_endpoint = "auth.openai.com/oauth/token",
           .hosts = "api.openai.com chatgpt.com auth.openai.com",
           .shown_keys = "auth_mode tokens last_refresh OPENAI_API_KEY",
           .key_variables = "OPENAI_API_KEY CODEX_API_KEY",
           .base_url_variable = "OPENAI_BASE_URL"},
    Vendor{.agent = "gemini",
           .format = {.access = "/access_token",
                      .refresh = "/refresh_token",
                      .id = "/id_token",
                      .expiry_ms = "/expiry_date",
                      .scope = "/scope"},
           .token_endpoint = "oauth2.googleapis.com/token",
           .hosts = "cloudcode-pa.googleapis.com generativelanguage.googleapis.com oauth2.googleapis.com",
           .shown_keys = nullptr,
           .key_variables = "GEMINI_API_KEY GOOGLE_API_KEY",
           .base_url_variable = "GOOGLE_GEMINI_BASE_URL",
           .vertex_variable = "GOOGLE_GENAI_USE_VERTEXAI"}};

void remove_secrets(nlohmann::json& json) {
  for (auto entry = json.begin(); entry != json.end();) {
    if (entry->is_structured()) remove_secrets(*entry);
    const bool is_secret = entry->is_string() && ((json.is_object() && is_secret_name(entry.key())) ||
                                                  holds_secret(entry->get<std::string>()));
    entry = is_secret ? json.erase(entry) : std::next(entry);
  }
}

class AgentLogin {
 public:
  AgentLogin(const Issuing& issuing, const AgentFolders& folders)
      : callers_(issuing),
        issued_(issuing.issued),
        folders_(folders),
        vendor_(*std::ranges::find(kVendors, folders.agent.name, &Vendor::agent)),
        name_(fmt::format("{}'s log-in", vendor_.agent)),
        origin_(fmt::format("{}{}", kLoginOrigin, vendor_.agent)),
        context_(issuing.context) {}

  void issue() {
    const nlohmann::json settings = json_in(settings_file());
    read_variables_of_settings(settings);
    for (const std::string& host : split(vendor_.hosts, ' ')) add_host(name_, host);
    add_base_url();
    issue_login_file();
    if (vendor_.agent == "claude") issue_claudes_keys(settings);
    const Issuing with_settings{callers_.policy, context_, callers_.maker, issued_};
    if (is_on(vendor_.bedrock_variable)) issue_bedrock_login(with_settings, origin_);
    if (is_on(vendor_.vertex_variable) || text_at(settings, "/security/auth/selectedType") == "vertex-ai")
      issue_vertex_login(with_settings, origin_);
  }

 private:
  [[nodiscard]] std::string settings_file() const { return join_path(folders_.users, "settings.json"); }

  [[nodiscard]] nlohmann::json json_in(const std::string& path) const {
    constexpr size_t kMostBytes = 64 << 20;
    return nlohmann::json::parse(
        read_users_settings(path, callers_.policy, context_, kMostBytes).value_or(""), nullptr, false, true);
  }

  [[nodiscard]] bool is_on(const char* variable) const {
    return has_word("1 true yes on", lower_case(context_.variable(variable)));
  }

  void add_host(const std::string& secret, const std::string& host) {
    issued_.rules.push_back({RuleKind::kSecretHost, secret, origin_, 0, host});
  }

  std::string issue_key(const std::string& key, const std::string& label,
                        std::shared_ptr<SecretSource> source = nullptr) {
    if (key.empty() || printable(key) != key) return "";
    std::string stand_in = callers_.maker.like(key, name_ + label);
    issued_.add({.name = name_, .real = {key}, .stand_in = {stand_in}}, std::move(source));
    return stand_in;
  }

  void read_variables_of_settings(const nlohmann::json& settings) {
    Environment found;
    const std::string file = join_path(folders_.users, ".env");
    if (has_word(folders_.agent.copied, ".env")) {
      for (const std::string& line :
           split(read_users_settings(file, callers_.policy, context_).value_or(""), '\n')) {
        if (auto assignment = assignment_in(line);
            assignment && !context_.variables.contains(assignment->first))
          found.insert(std::move(*assignment));
      }
      take_variables(std::exchange(found, {}), file);
    }
    const nlohmann::json listed =
        settings.is_object() ? settings.value("env", nlohmann::json()) : nlohmann::json();
    for (const auto& [name, value] : listed.items()) {
      if (value.is_string()) found[name] = value;
    }
    take_variables(found, settings_file());
  }

  // The copies of the settings get these stand-ins. The variables steer where a secret goes, and the programs
  // that fetch one.
  void take_variables(const Environment& found, const std::string& file) {
    const bool is_trusted = found.empty() || !could_be_written(file, context_);
    for (const auto& [name, value] : found) {
      if (has_word(vendor_.key_variables, name) && issued_.masked(value) == value && !is_kept(name))
        issue_key(value, name);
      if (is_trusted && name != "PATH" && name != "HOME") context_.variables[name] = value;
      if (!is_trusted && has_word(fmt::format("{} {} {}", vendor_.base_url_variable, vendor_.vertex_variable,
                                              vendor_.bedrock_variable),
                                  name)) {
        issued_.warnings.push_back(fmt::format(
            "a sandbox could have written {}, so no secret follows its {}; set that in your shell", file,
            name));
      }
    }
  }

  [[nodiscard]] bool is_kept(const std::string& name) const {
    return std::ranges::any_of(callers_.policy.rules, [&name](const Rule& rule) {
      return rule.kind == RuleKind::kEnvKeep && rule.is_written_by_user() && rule.pattern == name;
    });
  }

  void add_base_url() {
    const std::string& url = context_.variable(vendor_.base_url_variable);
    if (url.empty()) return;
    constexpr std::string_view kScheme = "https://";
    const std::string host = url.starts_with(kScheme)
                                 ? url.substr(kScheme.size(), url.find('/', kScheme.size()) - kScheme.size())
                                 : "";
    try {
      WebHost::parse(host);
    } catch (const Error&) {
      issued_.warnings.push_back(
          fmt::format("{} is not https:// and a host's full name, so it is sent only stand-ins; to give the "
                      "agent the real key, "
                      "use --keep-env",
                      vendor_.base_url_variable));
      return;
    }
    add_host(name_, host);
    for (const std::string& variable : split(vendor_.key_variables, ' ')) add_host(variable, host);
  }

  // With no log-in, its endpoint is guarded all the same, so that none is made inside.
  void issue_login_file() {
    const LoginFormat& format = vendor_.format;
    Credential credential{
        .name = name_, .token_endpoint = vendor_.token_endpoint, .barred_name = vendor_.barred_name};
    const std::optional<std::string> path =
        find_unplanted(join_path(folders_.login, folders_.agent.login), context_);
    const auto file = path ? std::make_shared<LoginFile>(*path, format) : nullptr;
    const nlohmann::json login = file ? file->read() : nlohmann::json();
    if (!login.is_object()) return issued_.add(credential);
    nlohmann::json shown = nlohmann::json::object();
    for (const auto& [key, value] : login.items()) {
      if (vendor_.shown_keys == nullptr || has_word(vendor_.shown_keys, key)) shown[key] = value;
    }
    remove_secrets(shown);
    const auto show = [&](const char* place) {
      const std::string real = text_at(login, place);
      std::string stand_in = real.empty() ? "" : callers_.maker.lasting(real, name_ + place);
      if (!real.empty()) shown[nlohmann::json::json_pointer(place)] = stand_in;
      return stand_in;
    };
    credential.real = file->current(login).real;
    credential.stand_in.text = show(format.access);
    credential.refresh_stand_in = show(format.refresh);
    credential.id_stand_in = show(format.id);
    issued_.add(credential,
                credential.stand_in.text.empty() && credential.refresh_stand_in.empty() ? nullptr : file);
    if (const std::string key = issue_key(text_at(login, "/OPENAI_API_KEY"), "key"); !key.empty())
      shown["OPENAI_API_KEY"] = key;
    issued_.logins[folders_.agent.name] = shown.dump(2) + "\n";
  }

  void issue_claudes_keys(const nlohmann::json& settings) {
    issue_key(text_at(json_in(claude_state_file(folders_, context_)), "/primaryApiKey"), "key");
    const std::string helper = text_at(settings, "/apiKeyHelper");
    if (helper.empty()) return;
    try {
      if (could_be_written(settings_file(), context_)) {
        throw Error(
            fmt::format("it would run outside the sandbox, and a sandbox could have written {}",
                        settings_file()),
            "Keep that file where no sandbox writes, or set ANTHROPIC_API_KEY and remove the helper.");
      }
      const SecretEntry entry{.variable = "apiKeyHelper", .from = {{.command = {"/bin/sh", "-c", helper}}}};
      if (const auto found = find_secret(entry, context_))
        issued_.key_helper = issue_key(found->value.text, "helper", found->source);
    } catch (const Error& error) {
      throw Error(fmt::format("Claude Code's apiKeyHelper gives no key: {}", error.what()), error.hint());
    }
  }

  const Issuing& callers_;
  IssuedSecrets& issued_;
  const AgentFolders& folders_;
  const Vendor& vendor_;
  std::string name_;
  std::string origin_;
  Context context_;  // with the variables of the agent's settings
};

}  // namespace

void issue_agent_logins(const Issuing& issuing) {
  std::set<std::string_view> done;
  for (const AgentFolders& folders : agents_of(issuing.policy, issuing.context)) {
    if (!folders.own.empty() && done.insert(folders.agent.name).second) AgentLogin(issuing, folders).issue();
  }
}

}  // namespace cordon
