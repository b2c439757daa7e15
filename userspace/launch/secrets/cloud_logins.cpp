#include "launch/secrets/cloud_logins.h"

#include <fmt/core.h>

#include "base/text.h"
#include "launch/secrets/listed_secrets.h"
#include "launch/secrets/login_file.h"
#include "policy/model/glob.h"
#include "policy/resolve/links.h"

namespace cordon {
namespace {

constexpr const char* kGoogleLogin = "Google Cloud's log-in";
constexpr const char* kGoogleVariable = "GOOGLE_APPLICATION_CREDENTIALS";
constexpr const char* kGoogleTokenHost = "oauth2.googleapis.com";

std::string first_word_of(const Context& context, std::initializer_list<const char*> names,
                          const char* otherwise) {
  for (const char* name : names) {
    const std::string& value = context.variable(name);
    if (value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.:") != std::string::npos)
      throw Error(fmt::format("{} is not the name of a region or a project", name), "Mend it, or unset it.");
    if (!value.empty()) return value;
  }
  return otherwise;
}

void add_rule(const Issuing& issuing, const std::string& origin, RuleKind kind, const std::string& pattern,
              const std::string& text = "") {
  issuing.issued.rules.push_back({kind, text.empty() ? pattern : text, origin, 0, pattern});
}

std::set<std::string> vertex_hosts(const Context& context) {
  std::set<std::string> regions = {
      "global", first_word_of(context, {"CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"}, "us-east5")};
  for (const auto& [name, value] : context.variables) {
    if (name.starts_with("VERTEX_REGION_")) regions.insert(first_word_of(context, {name.c_str()}, "global"));
  }
  std::set<std::string> hosts;
  for (const std::string& region : regions) {
    const bool is_continent = region == "us" || region == "eu";
    hosts.insert(is_continent ? fmt::format("aiplatform.{}.rep.googleapis.com", region)
                              : (region == "global" ? "" : region + "-") + "aiplatform.googleapis.com");
  }
  return hosts;
}

// Whatever kind the real one is, the client is shown a user's log-in, which it refreshes through the gateway.
void issue_google_login(const Issuing& issuing, const std::string& origin) {
  const Context& context = issuing.context;
  const std::string& given = context.variable(kGoogleVariable);
  const std::string& folder = context.variable("CLOUDSDK_CONFIG");
  const std::string path = given.empty()
                               ? join_path(folder.empty() ? context.expand("~/.config/gcloud") : folder,
                                           "application_default_credentials.json")
                               : absolute_path(context.folder, given);
  const std::optional<std::string> real = find_unplanted(path, context);
  if (!real) return;
  add_rule(issuing, origin, RuleKind::kDeny, escape_glob(*real));
  const auto file =
      std::make_shared<LoginFile>(*real, LoginFormat{.access = nullptr, .refresh = "/refresh_token"});
  const nlohmann::json login = file->read();
  if (!has_word("authorized_user service_account", text_at(login, "/type"))) {
    throw Error(
        path + " is neither a user's log-in nor a service account's key, so Cordon has no stand-in for it",
        "Run `gcloud auth application-default login`, with no impersonation.");
  }
  const Credential credential{.name = kGoogleLogin,
                              .stand_in = {"ya29." + issuing.maker.lasting("", "google access")},
                              .token_endpoint = fmt::format("{}/token", kGoogleTokenHost),
                              .refresh_stand_in = issuing.maker.lasting("", "google refresh")};
  nlohmann::json shown = {{"type", "authorized_user"},
                          {"client_id", "stand-in"},
                          {"client_secret", "stand-in"},
                          {"refresh_token", credential.refresh_stand_in}};
  for (const std::string name : {"project_id", "quota_project_id"}) {
    if (login.contains(name)) shown[name] = login[name];
  }
  issuing.issued.variables[kGoogleVariable] = issuing.issued.add_file("google-login", shown.dump());
  issuing.issued.add(credential, file);
}

}  // namespace

void issue_bedrock_login(const Issuing& issuing, const std::string& origin) {
  const Context& context = issuing.context;
  const std::string region = first_word_of(context, {"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
  const std::vector<std::string> hosts = {fmt::format("bedrock-runtime.{}.amazonaws.com", region),
                                          fmt::format("bedrock.{}.amazonaws.com", region)};
  add_rule(issuing, origin, RuleKind::kNetAllow, hosts[0] + ":443");
  add_rule(issuing, origin, RuleKind::kHttpAllow, fmt::format("GET {}/**", hosts[1]));
  const std::string& given = context.variable("AWS_SHARED_CREDENTIALS_FILE");
  const SecretEntry bearer{.variable = "AWS_BEARER_TOKEN_BEDROCK", .hosts = hosts, .is_optional = true};
  const SecretEntry keys{
      .variable = "AWS_SECRET_ACCESS_KEY",
      .hosts = hosts,
      .from = {{.variable = "AWS_SECRET_ACCESS_KEY"},
               {.file = given.starts_with('/') ? given : context.expand("~/.aws/credentials")},
               {.command = {"aws", "configure", "export-credentials"}}},
      .is_optional = true,
      .aws_key_id = "AWS_ACCESS_KEY_ID",
      .aws_session_token = "AWS_SESSION_TOKEN"};
  bool has_value = false;
  for (const SecretEntry* entry : {&bearer, &keys}) {
    for (const std::string& host : hosts)
      add_rule(issuing, origin, RuleKind::kSecretHost, host, entry->variable);
    has_value = has_value || issuing.issued.variables.contains(entry->variable) ||
                issue_variable(issuing, *entry, {.origin = origin});
  }
  if (!has_value)
    issuing.issued.warnings.emplace_back(
        "no AWS credentials are found for Bedrock; log in outside the sandbox");
}

void issue_vertex_login(const Issuing& issuing, const std::string& origin) {
  const std::string project = first_word_of(issuing.context, {"GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT"}, "");
  const std::string claudes = first_word_of(issuing.context, {"ANTHROPIC_VERTEX_PROJECT_ID"}, "");
  for (const std::string& host : vertex_hosts(issuing.context)) {
    add_rule(issuing, origin, RuleKind::kSecretHost, host, kGoogleLogin);
    add_rule(issuing, origin, RuleKind::kHttpAllow, fmt::format("GET,POST {}/*/publishers/**", host));
    // The log-in may do far more than call a model, and a stranger may have let it into a project.
    for (const std::string& one : std::set{project, claudes}) {
      if (one.empty() && !(project + claudes).empty()) continue;
      add_rule(
          issuing, origin, RuleKind::kHttpAllow,
          fmt::format("GET,POST {}/*/projects/{}/locations/*/publishers/**", host, one.empty() ? "*" : one));
    }
  }
  add_rule(issuing, origin, RuleKind::kSecretHost, kGoogleTokenHost, kGoogleLogin);
  add_rule(issuing, origin, RuleKind::kHttpAllow, fmt::format("POST {}/token", kGoogleTokenHost));
  issue_google_login(issuing, origin);
}

}  // namespace cordon
