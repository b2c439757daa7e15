#pragma once

#include <functional>

#include "gateway/http/http_head.h"
#include "gateway/net/stream.h"

namespace cordon {

// Of a connection between requests.
inline constexpr std::chrono::seconds kIdleTime = 120s;

// One request and its response, towards a client or a server, in either version of HTTP. One task may read
// while another writes. Its methods throw once it has broken.
class HttpStream {
 public:
  HttpStream() = default;
  HttpStream(const HttpStream&) = delete;
  HttpStream& operator=(const HttpStream&) = delete;
  virtual ~HttpStream() = default;

  [[nodiscard]] virtual bool is_http2() const { return false; }
  // From a server: its next response, which may be an interim one.
  virtual Task<HttpHead> read_response() = 0;
  // The next piece of the body, or of a WebSocket. Empty at the end.
  virtual Task<std::string> read() = 0;

  // A head with no body ends the message.
  virtual Task<> send_head(HttpHead head) = 0;
  virtual Task<> write(std::string piece) = 0;
  virtual Task<> finish(std::vector<Field> last_fields) = 0;
  // Breaks off whatever is not complete, in a way that the other side can tell.
  virtual void end() = 0;

  std::vector<Field> trailers;         // once read() has come to the end
  std::function<void()> on_departure;  // of a client that does not wait for its response
  bool has_departed = false;

 protected:
  void depart() {
    has_departed = true;
    if (const auto tell = std::exchange(on_departure, nullptr)) tell();
  }
};
using HttpStreamPtr = std::shared_ptr<HttpStream>;

// Answers one request. It must own what it uses.
using RequestHandler = std::function<Task<>(HttpStreamPtr, HttpHead)>;

}  // namespace cordon
