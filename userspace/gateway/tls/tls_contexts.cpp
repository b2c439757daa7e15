#include "gateway/tls/tls_contexts.h"

#include <openssl/x509v3.h>

#include "base/encodings.h"
#include "policy/model/addresses.h"

namespace cordon {
namespace {

constexpr std::string_view kBothProtocols = "\x02h2\x08http/1.1";
constexpr std::string_view kOnlyHttp1 = kBothProtocols.substr(3);

Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context = owned(SSL_CTX_new(method), "make a context");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  // HTTP has its own ways to tell where a message ends.
  SSL_CTX_set_options(context.get(),
                      SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  return context;
}

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, bytes_of(kBothProtocols),
                            kBothProtocols.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

std::unique_ptr<TlsLayer> TlsServer::pose_as(const std::string& name) {
  if (!authority_) {
    context_ = new_context(TLS_server_method());
    SSL_CTX_set_num_tickets(context_.get(), 0);
    SSL_CTX_set_alpn_select_cb(context_.get(), choose_protocol, nullptr);
    authority_.emplace(keys_);
  }
  Owned<SSL> session = owned(SSL_new(context_.get()), "make a session");
  SSL_set_accept_state(session.get());
  require_openssl(SSL_use_certificate(session.get(), authority_->certificate_for(name)) == 1 &&
                      SSL_use_PrivateKey(session.get(), authority_->server_key()) == 1,
                  "use its certificate");
  return std::make_unique<TlsLayer>(std::move(session));
}

void TlsClient::make_context() {
  context_ = new_context(TLS_client_method());
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context_.get(), verify, this);
  for (std::string& root : unloaded_roots_) root = from_base64(root).value_or("");
}

void TlsClient::load_roots(std::string_view part) {
  std::erase_if(unloaded_roots_, [&](const std::string& der) {
    if (der.find(part) == std::string::npos) return false;
    if (const Owned<X509> root = certificate_from(der))
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), root.get());
    return true;
  });
}

// Parsing all of a system's roots would hold the first request up for a tenth of a second.
int TlsClient::verify(X509_STORE_CTX* chain, void* self) {
  auto& client = *static_cast<TlsClient*>(self);
  STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(chain);
  for (int index = 0; index < sk_X509_num(sent); index++) {
    const unsigned char* issuer = nullptr;
    size_t size = 0;
    if (X509_NAME_get0_der(X509_get_issuer_name(sk_X509_value(sent, index)), &issuer, &size) == 1)
      client.load_roots({reinterpret_cast<const char*>(issuer), size});
  }
  return X509_verify_cert(chain) == 1 ? 1 : 0;
}

std::unique_ptr<TlsLayer> TlsClient::reach(const std::string& name, bool offers_http2) {
  if (!context_) make_context();
  Owned<SSL> session = owned(SSL_new(context_.get()), "make a session");
  const std::string_view protocols = offers_http2 ? kBothProtocols : kOnlyHttp1;
  SSL_set_connect_state(session.get());
  SSL_set_hostflags(session.get(),
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  require_openssl(!name.empty() &&
                      (parse_address(name) || SSL_set_tlsext_host_name(session.get(), name.c_str()) == 1) &&
                      SSL_set1_host(session.get(), name.c_str()) == 1 &&
                      SSL_set_alpn_protos(session.get(), bytes_of(protocols), protocols.size()) == 0,
                  "name the server");
  return std::make_unique<TlsLayer>(std::move(session));
}

}  // namespace cordon
