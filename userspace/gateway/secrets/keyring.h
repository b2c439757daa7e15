#pragma once

#include <deque>
#include <map>

#include "gateway/net/stream.h"
#include "gateway/secrets/scrubber.h"
#include "policy/model/request_rules.h"
#include "secrets/vault.h"

namespace cordon {

// One conversation with the launcher. Its methods throw if that has a problem.
class LauncherLink {
 public:
  explicit LauncherLink(StreamPtr launcher) : launcher_(std::move(launcher)) {}
  Task<Renewal> say(std::string line);

 private:
  StreamPtr launcher_;
};

// A run's credentials, with their newest values.
class Keyring {
 public:
  explicit Keyring(const Vault& vault);

  // Those whose secrets are among these, and that may go to this host.
  [[nodiscard]] std::vector<const Credential*> usable(const std::vector<RequestRules::SecretHost>& secrets,
                                                      const std::string& host) const;
  // Of their earlier values too.
  [[nodiscard]] std::vector<Needle> needles_of(const std::vector<const Credential*>& credentials) const;

  // Asks the launcher, unless it has just done so.
  Task<> bring_up_to_date(const Credential& credential);
  // Takes the values that a reload has read for a container.
  void renew(const Vault& vault);
  void note_rejection(const Credential& credential, const std::string& value);
  void take(const Credential& credential, const SecretValue& value);

  [[nodiscard]] LauncherLink call_launcher(const asio::any_io_executor& executor) const;
  [[nodiscard]] std::string request_for(const Credential& credential, bool refreshes) const;

 private:
  struct State {
    std::deque<std::vector<Needle>> needles;  // newest first
    std::string rejected;
    bool is_withdrawn = false;
    std::chrono::steady_clock::time_point trusted_until;
  };

  [[nodiscard]] size_t index_of(const Credential& credential) const {
    return &credential - credentials_.data();
  }

  std::vector<Credential> credentials_;
  std::vector<State> states_;
  std::string socket_;
  std::string socket_key_;
};

}  // namespace cordon
