#pragma once

#include "gateway/inspect/origin.h"
#include "gateway/secrets/keyring.h"

namespace cordon {

// What a gateway has for reading requests. A run with no secret and no rule about requests has no authority.
class Inspector {
 public:
  explicit Inspector(const Vault& vault) : keyring(vault) {
    if (!vault.authority.key.empty()) tls.emplace(vault.authority);
    if (tls || !vault.roots.empty()) tls_client.emplace(vault.roots);
  }

  Keyring keyring;
  std::optional<TlsServer> tls;
  std::optional<TlsClient> tls_client;
  size_t open_requests = 0;
  size_t buffered_bytes = 0;
  std::bitset<CORDON_MAX_HELD_REQUESTS> held;
};

// One client's connection, whose requests are read.
struct Inspection {
  asio::any_io_executor executor;
  Inspector& inspector;
  Connector connector;
  Target target;
  std::string given_name;  // by the client, which may have left a search domain out
  std::string host;
  bool is_tls = false;

  std::shared_ptr<Origin> origin;
  uint32_t revision = 0;  // of the policy under which that was reached
};

// Judges one request, and passes it and its response on, or answers it with a refusal.
Task<> relay(std::shared_ptr<Inspection> inspection, HttpStreamPtr client, HttpHead head);

}  // namespace cordon
