#include "gateway/tls/authority.h"

#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <ctime>
#include <vector>

#include "base/encodings.h"
#include "base/text.h"

namespace cordon {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

constexpr long kDaySeconds = 24L * 60 * 60;

Owned<EVP_PKEY> new_key() { return owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), "make a key"); }

// With no `issuer`, it signs itself.
Owned<X509> issue(const std::string& subject, EVP_PKEY* key, long days, const Extensions& extensions,
                  X509* issuer, EVP_PKEY* issuers_key) {
  Owned<X509> made = owned(X509_new(), "make a certificate");
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  uint64_t serial = 0;
  require_openssl(
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof(serial)) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
          X509_set_version(certificate, X509_VERSION_3) == 1 &&
          X509_gmtime_adj(X509_getm_notBefore(certificate), -kDaySeconds) != nullptr &&
          X509_gmtime_adj(X509_getm_notAfter(certificate), days * kDaySeconds) != nullptr &&
          X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                     bytes_of(subject), static_cast<int>(subject.size()), -1, 0) == 1 &&
          X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
          X509_set_pubkey(certificate, key) == 1,
      "fill a certificate in");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const auto extension =
        owned(X509V3_EXT_nconf_nid(nullptr, &context, kind, value.c_str()), "make an extension");
    require_openssl(X509_add_ext(certificate, extension.get(), -1) == 1, "add an extension");
  }
  require_openssl(X509_sign(certificate, issuers_key, EVP_sha256()) > 0, "sign a certificate");
  return made;
}

template <typename Thing>
std::string in_base64(int (*encode)(const Thing*, unsigned char**), const Thing* thing) {
  std::string der(std::max(encode(thing, nullptr), 0), '\0');
  auto* next = reinterpret_cast<unsigned char*>(der.data());
  require_openssl(!der.empty() && encode(thing, &next) > 0, "encode the authority");
  return to_base64(der);
}

}  // namespace

Owned<X509> certificate_from(std::string_view der) {
  const unsigned char* next = bytes_of(der);
  return Owned<X509>(d2i_X509(nullptr, &next, static_cast<long>(der.size())));
}

AuthorityKeys CertificateAuthority::create() {
  constexpr long kDays = 3650;
  const Owned<EVP_PKEY> key = new_key();
  // Nested sandboxes have one each in a bundle, so the names must differ.
  const Owned<X509> certificate = issue("Cordon sandbox " + random_hex(8), key.get(), kDays,
                                        {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                         {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                         {NID_subject_key_identifier, "hash"}},
                                        nullptr, key.get());
  return {in_base64(i2d_PrivateKey, key.get()), in_base64(i2d_X509, certificate.get())};
}

CertificateAuthority::CertificateAuthority(const AuthorityKeys& keys)
    : certificate_(certificate_from(from_base64(keys.certificate).value())), server_key_(new_key()) {
  const std::string der = from_base64(keys.key).value();
  const unsigned char* next = bytes_of(der);
  key_ = owned(d2i_PrivateKey(EVP_PKEY_EC, nullptr, &next, static_cast<long>(der.size())),
               "read the authority's key");
  require_openssl(certificate_ != nullptr, "read the authority's certificate");
}

X509* CertificateAuthority::certificate_for(const std::string& name) {
  constexpr size_t kMostKept = 256;
  constexpr long kDays = 30;
  if (issued_.size() >= kMostKept) issued_.clear();
  auto& [certificate, made_at] = issued_[name];
  const time_t now = std::time(nullptr);
  if (certificate && std::abs(now - made_at) < kDaySeconds) return certificate.get();
  // Python 3.13 insists on all of these.
  certificate = issue("Cordon's gateway", server_key_.get(), kDays,
                      {{NID_subject_alt_name, "DNS:" + name},
                       {NID_basic_constraints, "critical,CA:FALSE"},
                       {NID_key_usage, "critical,digitalSignature"},
                       {NID_ext_key_usage, "serverAuth"},
                       {NID_subject_key_identifier, "hash"},
                       {NID_authority_key_identifier, "keyid:always"}},
                      certificate_.get(), key_.get());
  made_at = now;
  return certificate.get();
}

}  // namespace cordon
