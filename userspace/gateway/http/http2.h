#pragma once

#include <map>

#include "gateway/http/http_stream.h"
#include "gateway/net/bell.h"

struct nghttp2_session;

namespace cordon {

class Http2Stream;

// One HTTP/2 connection, to a client or to a server. nghttp2 does the protocol.
class Http2Connection : public std::enable_shared_from_this<Http2Connection> {
 public:
  // With a handler, the peer is a client.
  Http2Connection(StreamPtr peer, RequestHandler handler);
  Http2Connection(const Http2Connection&) = delete;
  Http2Connection& operator=(const Http2Connection&) = delete;
  ~Http2Connection();

  // Until the connection ends.
  static Task<> run(std::shared_ptr<Http2Connection> connection);
  void close() { peer_->close(); }
  void close_when_idle();

  [[nodiscard]] bool takes_requests() const;
  [[nodiscard]] bool has_room() const;
  HttpStreamPtr new_request();

 private:
  friend class Http2Stream;
  struct Callbacks;

  static Task<> send_all(std::shared_ptr<Http2Connection> connection);
  Task<> receive_all();
  void note_idleness();

  StreamPtr peer_;
  RequestHandler handler_;
  nghttp2_session* session_ = nullptr;
  std::map<int32_t, std::shared_ptr<Http2Stream>> streams_;
  size_t open_streams_ = 0;
  std::string outgoing_;
  Bell has_output_;
  std::optional<Deadline> idle_;
  bool is_retired_ = false;
  bool has_ended_ = false;
};

}  // namespace cordon
