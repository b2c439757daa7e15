#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/tls/authority.h"
#include "gateway/tls/tls_layer.h"

namespace cordon {

// Makes the sessions for both sides of a decrypted connection.
class TlsContexts {
 public:
  explicit TlsContexts(const Vault& vault);
  TlsContexts(const TlsContexts&) = delete;
  TlsContexts& operator=(const TlsContexts&) = delete;

  std::unique_ptr<TlsLayer> pose_as(const std::string& name);
  // Its handshake fails unless the server proves to be `name`.
  std::unique_ptr<TlsLayer> reach(const std::string& name, bool offers_http2);

 private:
  static int verify(X509_STORE_CTX* chain, void* self);
  // Those whose bytes hold `part`.
  void load_roots(std::string_view part);

  CertificateAuthority authority_;
  std::vector<std::string> unloaded_roots_;
  Owned<SSL_CTX> for_clients_;
  Owned<SSL_CTX> for_servers_;
};

}  // namespace cordon
