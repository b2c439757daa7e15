#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/tls/authority.h"
#include "gateway/tls/tls_layer.h"

namespace cordon {

// Makes the sessions with a sandbox's clients.
class TlsServer {
 public:
  explicit TlsServer(const AuthorityKeys& keys);

  std::unique_ptr<TlsLayer> pose_as(const std::string& name);

 private:
  CertificateAuthority authority_;
  Owned<SSL_CTX> context_;
};

// Makes the sessions with hosts and proxies.
class TlsClient {
 public:
  explicit TlsClient(const std::vector<std::string>& roots);
  TlsClient(const TlsClient&) = delete;
  TlsClient& operator=(const TlsClient&) = delete;

  // Its handshake fails unless the server proves to be `name`, which may be an address.
  std::unique_ptr<TlsLayer> reach(const std::string& name, bool offers_http2);

 private:
  static int verify(X509_STORE_CTX* chain, void* self);
  // Those whose bytes hold `part`.
  void load_roots(std::string_view part);

  std::vector<std::string> unloaded_roots_;
  Owned<SSL_CTX> context_;
};

}  // namespace cordon
