#include "gateway/tls/client_hello.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <optional>

#include "base/error.h"

namespace cordon {
namespace {

size_t length_at(std::string_view bytes, size_t offset) {
  return static_cast<unsigned char>(bytes[offset]) << 8 | static_cast<unsigned char>(bytes[offset + 1]);
}

// The list must hold exactly one host name, or a server might choose another.
std::optional<std::string> only_name(std::string_view list) {
  constexpr size_t kNameStart = 5;
  if (list.size() <= kNameStart || length_at(list, 0) != list.size() - 2 ||
      list[2] != TLSEXT_NAMETYPE_host_name || length_at(list, 3) != list.size() - kNameStart) {
    return std::nullopt;
  }
  return std::string(list.substr(kNameStart));
}

SSL* new_session(SSL_client_hello_cb_fn on_hello) {
  static SSL_CTX* const context = [on_hello] {
    SSL_CTX* made = SSL_CTX_new(TLS_server_method());
    if (made != nullptr) SSL_CTX_set_client_hello_cb(made, on_hello, nullptr);
    return made;
  }();
  SSL* session = SSL_new(context);
  if (session == nullptr) throw Error("OpenSSL cannot make a session");
  return session;
}

}  // namespace

HelloReader::HelloReader() : session_(new_session(on_hello), SSL_free) {
  SSL_set_app_data(session_.get(), this);
  SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
}

int HelloReader::on_hello(SSL* session, int* /*alert*/, void* /*unused*/) {
  auto& reader = *static_cast<HelloReader*>(SSL_get_app_data(session));
  const unsigned char* list = nullptr;
  size_t size = 0;
  std::optional<std::string> name = "";
  if (SSL_client_hello_get0_ext(session, TLSEXT_TYPE_server_name, &list, &size) == 1) {
    name = only_name({reinterpret_cast<const char*>(list), size});
  }
  reader.progress_ = name ? Progress::kDone : Progress::kMalformed;
  reader.server_name_ = name.value_or("");
  return SSL_CLIENT_HELLO_RETRY;
}

Progress HelloReader::read(std::string_view bytes) {
  if (progress_ != Progress::kMore) return progress_;
  const std::string_view fresh = bytes.substr(0, kMaxHeadBytes).substr(used_);
  used_ += fresh.size();
  BIO_write(SSL_get_rbio(session_.get()), fresh.data(), static_cast<int>(fresh.size()));
  const int failure = SSL_get_error(session_.get(), SSL_accept(session_.get()));
  ERR_clear_error();
  if (progress_ == Progress::kMore && failure != SSL_ERROR_WANT_READ) progress_ = Progress::kMalformed;
  if (progress_ == Progress::kMore && used_ == kMaxHeadBytes) progress_ = Progress::kTooLarge;
  return progress_;
}

}  // namespace cordon
