#include "launch/containers/container_secrets.h"

#include <sha2.h>
#include <sys/prctl.h>

#include "base/on_demand.h"
#include "base/text.h"
#include "launch/secrets/listed_secrets.h"
#include "launch/secrets/trust.h"
#include "policy/load/container_policy.h"
#include "policy/model/proxy.h"
#include "policy/model/request_rules.h"

namespace cordon {
namespace {

void issue_with(void (*step)(const Issuing&), const Policy& policy, const std::string& seed,
                IssuedSecrets& issued) {
  checked(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "keep secrets out of core files");
  step({policy, hosts_context(), StandInMaker(seed), issued});
}

}  // namespace

void issue_container_secrets(ContainerState& state, const Policy& policy) {
  constexpr size_t kSeedBytes = 32;
  state.seed = random_hex(kSeedBytes);
  state.secrets.folder = kTrustFolder;
  if (decrypts(policy)) {
    issue_with(issue_listed_secrets, policy, state.seed, state.secrets);
    issue_with(issue_trust, policy, state.seed, state.secrets);
  }
  // They are read again for the gateway, which is faster than storing them.
  state.secrets.vault.roots.clear();
  // No launcher stays that the gateway could ask.
  for (Credential& credential : state.secrets.vault.credentials) credential.is_renewable = false;
}

FilledVault fill_vault(const ContainerState& state, const Policy& policy) {
  Vault vault = state.secrets.vault;
  if (!has_tls_proxy(policy) && !state.has_authority()) return {};
  IssuedSecrets today;
  if (!vault.credentials.empty()) issue_with(issue_listed_secrets, policy, state.seed, today);
  std::vector<Credential>& values = today.vault.credentials;
  std::vector<Credential> filled;
  for (Credential& credential : vault.credentials) {
    const auto value = std::ranges::find(values, credential.name, &Credential::name);
    if (value == values.end()) continue;
    credential.real = value->real;
    credential.headers = value->headers;
    values.erase(value);
    filled.push_back(std::move(credential));
  }
  vault.credentials = std::move(filled);
  std::string digest = short_digest(state.seed + to_line(vault));
  issue_with(issue_roots, policy, state.seed, today);
  vault.roots = std::move(today.vault.roots);
  return {to_line(vault), std::move(digest)};
}

std::string short_digest(std::string_view text) {
  constexpr size_t kDigits = 8;
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  CORDON_ON_DEMAND("libmd.so.0", SHA256Data)
  (reinterpret_cast<const uint8_t*>(text.data()), text.size(), digits.data());
  return {digits.data(), kDigits};
}

}  // namespace cordon
