#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gateway/tls/authority.h"
#include "gateway/tls/tls_layer.h"

namespace cordon {

// Both set OpenSSL up only for their first session, since that takes longer than the rest of a gateway's
// start.

// Makes the sessions with a sandbox's clients.
class TlsServer {
 public:
  explicit TlsServer(AuthorityKeys keys) : keys_(std::move(keys)) {}

  std::unique_ptr<TlsLayer> pose_as(const std::string& name);

 private:
  AuthorityKeys keys_;
  std::optional<CertificateAuthority> authority_;
  Owned<SSL_CTX> context_;
};

// Makes the sessions with hosts and proxies.
class TlsClient {
 public:
  explicit TlsClient(std::vector<std::string> roots) : unloaded_roots_(std::move(roots)) {}
  TlsClient(const TlsClient&) = delete;
  TlsClient& operator=(const TlsClient&) = delete;

  // Its handshake fails unless the server proves to be `name`, which may be an address.
  std::unique_ptr<TlsLayer> reach(const std::string& name, bool offers_http2);

 private:
  void make_context();
  static int verify(X509_STORE_CTX* chain, void* self);
  // Those whose bytes hold `part`.
  void load_roots(std::string_view part);

  std::vector<std::string> unloaded_roots_;  // in base64 until there is a context
  Owned<SSL_CTX> context_;
};

}  // namespace cordon
