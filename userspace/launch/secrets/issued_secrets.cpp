#include "launch/secrets/issued_secrets.h"

#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/git_settings.h"
#include "launch/secrets/agent_logins.h"
#include "launch/secrets/listed_secrets.h"
#include "launch/secrets/trust.h"
#include "policy/model/glob.h"
#include "policy/model/proxy.h"
#include "policy/model/request_rules.h"
#include "policy/resolve/implied_network_rules.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

constexpr size_t kSeedBytes = 32;

// An agent's folder is shared by all of a project's runs, so they must agree on its stand-ins.
std::string seed_for(const Policy& policy, const Context& context) {
  if (policy.last(RuleKind::kAgent) == nullptr || !context.keeps_state) return random_hex(kSeedBytes);
  const std::string path = join_path(user_state_folder(context.homes.front()), "stand-ins");
  make_private_folders(parent_path(path));
  const Fd file = open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, AT_FDCWD, S_IRUSR | S_IWUSR);
  checked(flock(file.get(), LOCK_EX), "lock", path);
  std::string seed = read_all(file.get(), path, 2 * kSeedBytes);
  if (seed.empty()) write_all(file.get(), seed = random_hex(kSeedBytes), path);
  return seed + context.project.top;
}

std::vector<std::pair<std::string, std::string>> pairs_of(const Credential& credential) {
  const auto& [real, stand_in] = std::tie(credential.real, credential.stand_in);
  return {{real.text, stand_in.text},
          {real.aws_key_id, stand_in.aws_key_id},
          {real.aws_session_token, stand_in.aws_session_token}};
}

}  // namespace

std::string IssuedSecrets::masked(std::string text) const {
  for (const Credential& credential : vault.credentials) {
    for (const auto& [real, stand_in] : pairs_of(credential)) {
      if (real.size() >= kShortestSecret) text = replace_all(std::move(text), real, stand_in);
    }
  }
  return text;
}

bool IssuedSecrets::holds_stand_in(std::string_view text) const {
  return std::ranges::any_of(vault.credentials, [text](const Credential& credential) {
    return std::ranges::any_of(pairs_of(credential), [text](const auto& pair) {
      return !pair.second.empty() && text == pair.second;
    });
  });
}

void IssuedSecrets::give_stand_ins(Environment& given) const {
  for (const auto& [name, value] : variables) given[name] = value;
  for (const auto& [key, value] : git_settings) add_git_setting(given, key, value);
  if (java_options.empty()) return;
  std::string& options = given["JAVA_TOOL_OPTIONS"];
  options += (options.empty() ? "" : " ") + java_options;
}

void IssuedSecrets::add(Credential credential, std::shared_ptr<SecretSource> source) {
  credential.is_renewable = source != nullptr;
  vault.credentials.push_back(std::move(credential));
  sources.push_back(std::move(source));
}

std::string IssuedSecrets::add_file(const std::string& name, std::string text) {
  files[name] = std::move(text);
  return join_path(folder, name);
}

IssuedSecrets issue_secrets(Policy& policy, const Context& callers) {
  IssuedSecrets issued;
  if (!decrypts(policy) && policy.last(RuleKind::kAgent) == nullptr) {
    if (!has_tls_proxy(policy)) return issued;
    issue_roots({policy, callers, StandInMaker(""), issued});
    std::ranges::move(std::exchange(issued.rules, {}), std::back_inserter(policy.rules));
    return issued;
  }
  checked(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "keep secrets out of core files");
  Context context = callers;
  std::ranges::move(new_writable_places(policy, callers), std::back_inserter(context.writable_places));
  issued.folder = join_path(context.variable(kTmpdirVariable), ".gateway");
  // A rule that named a path within the private folder would need a table compiled for each run.
  issued.rules.push_back(
      {RuleKind::kRead, "${CORDON_TMPDIR}", kLauncherOrigin, 0, escape_glob(parent_path(issued.folder))});
  const StandInMaker maker(seed_for(policy, context));
  const Issuing issuing{policy, context, maker, issued};
  issue_listed_secrets(issuing);
  issue_agent_logins(issuing);
  issue_trust(issuing);
  if (std::ranges::any_of(issued.vault.credentials, &Credential::is_renewable)) {
    issued.vault.socket = "cordon-secrets-" + random_hex(8);
    issued.vault.socket_key = random_hex(kSeedBytes);
    issued.rules.push_back(
        {RuleKind::kGatewaySocket, "the launcher's socket", kLauncherOrigin, 0, "@" + issued.vault.socket});
  }
  const size_t first_new = policy.rules.size();
  std::ranges::move(std::exchange(issued.rules, {}), std::back_inserter(policy.rules));
  add_implied_network_rules(policy, callers, first_new);
  return issued;
}

}  // namespace cordon
