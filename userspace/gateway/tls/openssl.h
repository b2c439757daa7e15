#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"

namespace cordon {

struct OpensslFree {
  void operator()(SSL* made) const { SSL_free(made); }
  void operator()(SSL_CTX* made) const { SSL_CTX_free(made); }
  void operator()(X509* made) const { X509_free(made); }
  void operator()(X509_EXTENSION* made) const { X509_EXTENSION_free(made); }
  void operator()(EVP_PKEY* made) const { EVP_PKEY_free(made); }
  void operator()(EVP_MD_CTX* made) const { EVP_MD_CTX_free(made); }
  void operator()(BIO* made) const { BIO_free(made); }
};
template <typename Made>
using Owned = std::unique_ptr<Made, OpensslFree>;

inline void require_openssl(bool has_worked, std::string_view action) {
  if (!has_worked) throw Error("OpenSSL cannot " + std::string(action));
}

template <typename Made>
Owned<Made> owned(Made* made, std::string_view action) {
  require_openssl(made != nullptr, action);
  return Owned<Made>(made);
}

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace cordon
