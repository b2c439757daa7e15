#include "gateway/tls/tls_layer.h"

#include <openssl/err.h>
#include <sys/socket.h>

#include <array>
#include <utility>

namespace cordon {
namespace {

TlsLayer& layer_of(BIO* bio) { return *static_cast<TlsLayer*>(BIO_get_data(bio)); }

}  // namespace

BIO_METHOD* TlsLayer::method() {
  static BIO_METHOD* const made = [] {
    BIO_METHOD* own = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
    BIO_meth_set_read(own, on_read);
    BIO_meth_set_write(own, on_write);
    BIO_meth_set_ctrl(own, [](BIO* bio, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && layer_of(bio).has_ended_) ? 1 : 0;
    });
    return own;
  }();
  return made;
}

TlsLayer::TlsLayer(Owned<SSL> session) : session_(std::move(session)) {
  BIO* bio = owned(BIO_new(method()), "make a stream").release();
  BIO_set_data(bio, this);
  BIO_set_init(bio, 1);
  SSL_set_bio(session_.get(), bio, bio);
}

void TlsLayer::attach(int socket, std::string early) {
  socket_ = socket;
  early_ = std::move(early);
}

int TlsLayer::on_read(BIO* bio, char* bytes, int size) {
  TlsLayer& layer = layer_of(bio);
  BIO_clear_retry_flags(bio);
  if (const size_t count = layer.early_.copy(bytes, size); count > 0) {
    layer.early_ = layer.early_.substr(count);
    return static_cast<int>(count);
  }
  const ssize_t count = recv(layer.socket_, bytes, size, MSG_DONTWAIT);
  if (count < 0 && errno == EAGAIN) BIO_set_retry_read(bio);
  layer.has_ended_ = count == 0;
  // The kernel tells of a reset only once.
  layer.is_broken_ |= count < 0 && errno != EAGAIN;
  return static_cast<int>(count);
}

int TlsLayer::on_write(BIO* bio, const char* bytes, int size) {
  layer_of(bio).outgoing_.append(bytes, size);
  return size;
}

bool TlsLayer::shake_hands() {
  SSL* session = session_.get();
  ERR_clear_error();
  const int failure = SSL_get_error(session, SSL_do_handshake(session));
  if (failure == SSL_ERROR_NONE) return true;
  if (failure == SSL_ERROR_WANT_READ) {
    has_spoken_ |= !outgoing_.empty();
    return false;
  }
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK)
    throw TlsFailure(X509_verify_cert_error_string(verdict), true);
  const char* words = ERR_reason_error_string(ERR_peek_error());
  // Some clients send no alert, or one that cannot be read, but simply go once they have seen the
  // certificate.
  throw TlsFailure(words != nullptr ? words : "the connection ended",
                   SSL_is_server(session) == 1 && has_spoken_);
}

bool TlsLayer::speaks_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

TlsLayer::Input TlsLayer::read(std::string& plain) {
  static std::array<char, kPieceBytes> buffer;
  ERR_clear_error();
  size_t size = 0;
  int result = 1;
  while (size < buffer.size() && result > 0) {
    result = SSL_read(session_.get(), &buffer.at(size), static_cast<int>(buffer.size() - size));
    size += std::max(result, 0);
  }
  plain.append(buffer.data(), size);
  if (size > 0) return Input::kSome;
  const int failure = SSL_get_error(session_.get(), result);
  if (failure == SSL_ERROR_WANT_READ) return Input::kNoneYet;
  if (failure == SSL_ERROR_ZERO_RETURN && !is_broken_) return Input::kEnded;
  throw Error("the connection broke");
}

bool TlsLayer::has_pending() const { return !early_.empty() || SSL_has_pending(session_.get()) == 1; }

std::string TlsLayer::seal(std::string_view plain) {
  constexpr size_t kOverhead = 256;
  if (!plain.empty()) {
    outgoing_.reserve(outgoing_.size() + plain.size() + kOverhead);
    if (SSL_write(session_.get(), plain.data(), static_cast<int>(plain.size())) <= 0)
      throw Error("the connection broke");
  }
  return std::exchange(outgoing_, {});
}

std::string TlsLayer::goodbye() {
  if (SSL_is_init_finished(session_.get()) == 1) SSL_shutdown(session_.get());
  return seal({});
}

}  // namespace cordon
