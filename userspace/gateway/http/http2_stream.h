#pragma once

#include <nghttp2/nghttp2.h>

#include <list>

#include "gateway/http/http2.h"

namespace cordon {

// How much of a stream may be on its way at first, which is all that a stalled one then holds.
inline constexpr int32_t kFirstWindowBytes = 64 << 10;

class Http2Stream : public HttpStream, public std::enable_shared_from_this<Http2Stream> {
 public:
  // A request to a server gets its id when it is sent.
  Http2Stream(std::shared_ptr<Http2Connection> connection, int32_t id);
  ~Http2Stream() override;

  [[nodiscard]] bool is_http2() const override { return true; }
  Task<HttpHead> read_response() override;
  Task<std::string> read() override;
  Task<> send_head(HttpHead head) override;
  Task<> write(std::string piece) override;
  Task<> finish(std::vector<Field> last_fields) override;
  void end() override;

  // These are for its connection. False if the head has grown too large.
  bool take_field(std::string_view name, std::string_view value);
  // Gives a client's request, when this was its head.
  std::optional<HttpHead> take_end_of_head(bool ends_stream);
  void take_data(std::string_view bytes);
  void take_end();
  void take_sent_end();
  void take_close(std::string cause);
  // The next bytes of the body that it sends.
  std::string_view give(size_t size);

 private:
  static ssize_t on_data_wanted(nghttp2_session* session, int32_t id, uint8_t* unused, size_t room,
                                uint32_t* flags, nghttp2_data_source* source, void* connection) noexcept;
  [[nodiscard]] nghttp2_session* session() const { return connection_->session_; }
  [[nodiscard]] bool is_to_client() const { return static_cast<bool>(connection_->handler_); }
  void require_open() const;
  void wake_sender();
  void widen_window(size_t taken);

  std::shared_ptr<Http2Connection> connection_;
  int32_t id_;
  Bell change_;
  std::optional<std::string> closing_;  // why it is closed
  bool is_over_ = false;

  HttpHead next_head_;
  size_t head_bytes_ = 0;
  std::list<HttpHead> responses_;
  bool has_final_head_ = false;
  std::list<std::string> incoming_;
  bool has_read_all_ = false;
  int32_t window_ = kFirstWindowBytes;
  size_t taken_in_window_ = 0;

  std::string outgoing_;
  size_t sent_ = 0;
  std::optional<std::vector<Field>> last_fields_;
  bool has_sent_all_ = false;
  bool answers_head_ = false;
};

}  // namespace cordon
