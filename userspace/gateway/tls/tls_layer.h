#pragma once

#include <string>
#include <string_view>

#include "gateway/tls/openssl.h"

namespace cordon {

// The most that is passed on at once. A stalled stream holds a few of these.
inline constexpr size_t kPieceBytes = 64 << 10;

// A failed handshake.
class TlsFailure : public Error {
 public:
  TlsFailure(const std::string& cause, bool blames_certificate)
      : Error(cause), blames_certificate(blames_certificate) {}

  bool blames_certificate;
};

// One TLS session on a socket. It reads the socket without waiting, and leaves sending to its owner.
class TlsLayer {
 public:
  enum class Input { kSome, kNoneYet, kEnded };

  explicit TlsLayer(Owned<SSL> session);
  TlsLayer(const TlsLayer&) = delete;
  TlsLayer& operator=(const TlsLayer&) = delete;

  // `early` was read from the socket already.
  void attach(int socket, std::string early);
  // False if it needs more input. Throws TlsFailure.
  bool shake_hands();
  [[nodiscard]] bool speaks_http2() const;

  Input read(std::string& plain);
  [[nodiscard]] bool has_pending() const;
  // Each gives all that is now to be sent.
  std::string seal(std::string_view plain);
  std::string goodbye();

 private:
  static BIO_METHOD* method();
  static int on_read(BIO* bio, char* bytes, int size);
  static int on_write(BIO* bio, const char* bytes, int size);

  Owned<SSL> session_;
  int socket_ = -1;
  std::string early_;
  std::string outgoing_;
  bool has_ended_ = false;
  bool is_broken_ = false;
  bool has_spoken_ = false;
};

}  // namespace cordon
