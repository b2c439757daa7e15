#pragma once

#include <map>
#include <string>

#include "gateway/tls/openssl.h"
#include "secrets/vault.h"

namespace cordon {

// Signs the certificates that one run's clients are shown.
class CertificateAuthority {
 public:
  explicit CertificateAuthority(const AuthorityKeys& keys);
  static AuthorityKeys create();

  // It stays valid until the next call.
  X509* certificate_for(const std::string& name);
  [[nodiscard]] EVP_PKEY* server_key() const { return server_key_.get(); }

 private:
  Owned<EVP_PKEY> key_;
  Owned<X509> certificate_;
  Owned<EVP_PKEY> server_key_;
  std::map<std::string, std::pair<Owned<X509>, time_t>> issued_;
};

// Null if it is none.
Owned<X509> certificate_from(std::string_view der);

}  // namespace cordon
