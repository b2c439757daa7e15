// The part of SandboxSettings that reads masked credentials, and how TLS is intercepted.
#include <algorithm>

#include "base/text.h"
#include "policy/import/sandbox_settings.h"
#include "policy/load/secret_entry.h"
#include "policy/model/addresses.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

constexpr const char* kAnyJwt = R"((eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+))";

std::vector<std::string> texts_in(const JsonSetting& list) {
  std::vector<std::string> texts;
  for (const JsonSetting& item : list.items()) texts.push_back(item.text());
  return texts;
}

// srt's hosts have every port unless they give one.
std::vector<std::string> hosts_for_secret(const JsonSetting& list) {
  std::vector<std::string> hosts;
  for (const std::string& host : texts_in(list)) {
    const std::string name = host.substr(0, host.find(':'));
    if (name.find('.') != std::string::npos && !parse_address(name))
      hosts.push_back(name == host ? host + ":*" : host);
  }
  return hosts;
}

std::optional<JsonSetting> masked_whole(const JsonSetting& credentials, const std::string& variable) {
  for (const JsonSetting& entry : credentials["envVars"].items()) {
    if (entry["name"].text() == variable && entry["mode"].text() == "mask" && !entry["extract"] &&
        !entry["decode"])
      return entry;
  }
  return std::nullopt;
}

// The variables of each AWS credential: its key's id, its secret key and its session's token.
std::vector<std::array<std::string, 3>> aws_groups(const JsonSetting& credentials) {
  std::vector<std::array<std::string, 3>> groups;
  for (const JsonSetting& pair : credentials["awsPairs"].items()) {
    groups.push_back(
        {pair["accessKeyIdVar"].text(), pair["secretAccessKeyVar"].text(), pair["sessionTokenVar"].text()});
  }
  groups.push_back({"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"});
  std::erase_if(groups, [&credentials](const std::array<std::string, 3>& group) {
    return !masked_whole(credentials, group[0]) || !masked_whole(credentials, group[1]);
  });
  for (auto& [key_id, key, token] : groups) {
    if (!masked_whole(credentials, token)) token.clear();
  }
  return groups;
}

}  // namespace

bool SandboxSettings::add_masked(const JsonSetting& entry, const JsonSetting& settings) {
  entry.note_unknown_keys(
      "name path mode extract onExtractNoMatch decode maskClaims maskDuplicates injectHosts",
      imported_.warnings);
  const auto groups = aws_groups(settings["credentials"]);
  const std::string variable = entry["path"] ? "" : entry["name"].text();
  const auto group = std::ranges::find_if(groups, [&variable](const std::array<std::string, 3>& names) {
    return !variable.empty() && std::ranges::count(names, variable) != 0;
  });
  if (group != groups.end() && variable != (*group)[1]) return false;  // It comes with the secret key.
  // srt signs for the hosts of the key's id.
  const JsonSetting own_hosts =
      (group == groups.end() ? entry
                             : masked_whole(settings["credentials"], (*group)[0]).value())["injectHosts"];
  const JsonSetting hosts = own_hosts ? own_hosts : settings["network"]["allowedDomains"];
  // As in srt, a missing one is passed over, any header may carry it, and its hosts take other credentials
  // too.
  SecretEntry secret{.hosts = hosts_for_secret(hosts),
                     .headers = {"*"},
                     .is_optional = entry["onExtractNoMatch"].text() != "error",
                     .is_exclusive = false,
                     .extract = entry["extract"].text(),
                     .claims = texts_in(entry["maskClaims"])};
  if (secret.hosts.size() != hosts.items().size())
    imported_.warnings.push_back(entry.place() +
                                 ": its real value goes only to hosts that are named in full");
  if (secret.hosts.empty()) return false;
  if (entry["path"]) {
    secret.file = anchor_(entry["path"].text(), false).at(0);
    if (secret.extract.empty() && entry["decode"]) secret.extract = kAnyJwt;
    secret.is_whole = secret.extract.empty();
  } else {
    secret.variable = variable;
  }
  if (group != groups.end()) {
    secret.aws_key_id = (*group)[0];
    secret.aws_session_token = (*group)[2];
  }
  if (settings["credentials"]["allowPlaintextInject"].flag())
    imported_.warnings.push_back(entry.place() + ": its real value never goes over plain HTTP");
  try {
    add(RuleKind::kCredential, entry, SecretEntry::parse(secret.lines()).lines());
  } catch (const Error& error) {
    throw entry.error(std::string("cannot be masked: ") + error.what(), error.hint());
  }
  return true;
}

void SandboxSettings::read_interception(const JsonSetting& network) {
  const JsonSetting tls = network["tlsTerminate"];
  tls.note_unknown_keys("caCertPath caKeyPath excludeDomains extraCaCertPaths maxTunnels handshakeTimeoutMs",
                        imported_.warnings);
  for (const JsonSetting& host : tls["excludeDomains"].items()) {
    if (host.text().find('.') != std::string::npos && !parse_address(host.text()))
      add_host(RuleKind::kHttpOpaque, host, host.text());
  }
  for (const JsonSetting& path : tls["extraCaCertPaths"].items())
    add(RuleKind::kExtraRoots, path, replace_all(escape_glob(path.text()), "\\~", "~"));
  if (tls["caKeyPath"]) {
    imported_.notes.push_back(tls["caKeyPath"].place() +
                              " is not used: each run has an authority of its own");
    add_firmly([&] { add_path(RuleKind::kDeny, tls["caKeyPath"]); });
  }
  const JsonSetting proxy = network["mitmProxy"];
  proxy.note_unknown_keys("socketPath domains", imported_.warnings);
  if (proxy && (proxy["socketPath"].text().empty() || proxy["domains"].items().empty()))
    throw proxy.error("needs socketPath and domains", "Give both, or remove it.");
  for (const JsonSetting& host : proxy["domains"].items())
    add(RuleKind::kSocketProxy, host, host.text() + " " + escape_glob(proxy["socketPath"].text()));
}

}  // namespace cordon
