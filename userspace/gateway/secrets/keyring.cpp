#include "gateway/secrets/keyring.h"

#include <algorithm>

#include "gateway/net/dialer.h"
// The header above must come first.
#include <boost/asio/this_coro.hpp>

namespace cordon {

Task<Renewal> LauncherLink::say(std::string line) {
  const Deadline deadline(*launcher_, 3 * kPatience);
  co_await launcher_->write(line + "\n");
  while (!launcher_->unread.ends_with('\n')) {
    const bool has_more = co_await launcher_->fill();
    if (!has_more) throw Error("the launcher gave no answer");
  }
  auto renewal = from_line<Renewal>(std::exchange(launcher_->unread, {}));
  if (!renewal.problem.empty()) throw Error(renewal.problem);
  co_return renewal;
}

Keyring::Keyring(const Vault& vault)
    : credentials_(vault.credentials),
      states_(credentials_.size()),
      socket_(vault.socket),
      socket_key_(vault.socket_key) {
  for (const Credential& credential : credentials_) {
    take(credential, credential.real);
    // An earlier gateway may have been given a newer one.
    states_[index_of(credential)].trusted_until = {};
  }
}

std::vector<const Credential*> Keyring::usable(const std::vector<RequestRules::SecretHost>& secrets,
                                               const std::string& host) const {
  std::vector<const Credential*> found;
  for (const Credential& credential : credentials_) {
    if (!states_[index_of(credential)].is_withdrawn &&
        std::ranges::count(secrets, credential.name, &RequestRules::SecretHost::secret) != 0 &&
        (credential.only_host.empty() || credential.only_host == host))
      found.push_back(&credential);
  }
  return found;
}

std::vector<Needle> Keyring::needles_of(const std::vector<const Credential*>& credentials) const {
  std::vector<Needle> all;
  for (const Credential* credential : credentials) {
    for (const std::vector<Needle>& needles : states_[index_of(*credential)].needles)
      all.insert(all.end(), needles.begin(), needles.end());
  }
  return all;
}

void Keyring::take(const Credential& credential, const SecretValue& value) {
  constexpr size_t kMostRemembered = 4;
  const size_t index = index_of(credential);
  State& state = states_[index];
  state.trusted_until = std::chrono::steady_clock::now() + 1s;
  if (!state.needles.empty() && value == credential.real) return;
  const SecretValue& real = credentials_[index].real = value;
  std::vector<Needle>& needles = state.needles.emplace_front();
  add_needles(needles, real.text, credential.stand_in.text);
  add_needles(needles, real.aws_key_id, credential.stand_in.aws_key_id);
  add_needles(needles, real.aws_session_token, credential.stand_in.aws_session_token);
  add_hex_needle(needles, real.aws_session_token);
  state.needles.resize(std::min(state.needles.size(), kMostRemembered));
}

void Keyring::renew(const Vault& vault) {
  for (Credential& known : credentials_) {
    if (known.is_renewable) continue;
    const auto given = std::ranges::find(vault.credentials, known.stand_in, &Credential::stand_in);
    states_[index_of(known)].is_withdrawn = given == vault.credentials.end();
    if (given == vault.credentials.end()) continue;
    known.headers = given->headers;
    take(known, given->real);
  }
}

void Keyring::note_rejection(const Credential& credential, const std::string& value) {
  State& state = states_[index_of(credential)];
  state.rejected = value;
  state.trusted_until = {};
}

LauncherLink Keyring::call_launcher(const asio::any_io_executor& executor) const {
  return LauncherLink(dial_unix(executor, std::string(1, '\0') + socket_));
}

std::string Keyring::request_for(const Credential& credential, bool refreshes) const {
  const size_t index = index_of(credential);
  return to_line(RenewalRequest{socket_key_, index, states_[index].rejected, refreshes});
}

Task<> Keyring::bring_up_to_date(const Credential& credential) {
  if (!credential.is_renewable ||
      std::chrono::steady_clock::now() < states_[index_of(credential)].trusted_until)
    co_return;
  LauncherLink launcher = call_launcher(co_await asio::this_coro::executor);
  const Renewal renewal = co_await launcher.say(request_for(credential, false));
  take(credential, renewal.real);
}

}  // namespace cordon
