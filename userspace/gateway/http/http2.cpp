#include "gateway/http/http2.h"

#include <fmt/core.h>

#include <boost/asio/post.hpp>
#include <gsl/util>

#include "gateway/http/http2_stream.h"

namespace cordon {
namespace {

constexpr uint32_t kMostStreamsOfClient = 1024;

std::string_view text_at(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

Task<> answer_stream(RequestHandler handler, HttpStreamPtr stream, HttpHead head) {
  const auto end = gsl::finally([&stream] { stream->end(); });
  co_await handler(stream, std::move(head));
}

}  // namespace

// None of them may throw through the library, or call it to send or receive. Only a lack of memory could
// throw here, and that ends the gateway. NOLINTBEGIN(bugprone-exception-escape)
struct Http2Connection::Callbacks {
  static Http2Connection& of(void* self) { return *static_cast<Http2Connection*>(self); }

  static Http2Stream* stream_of(void* self, int32_t id) {
    const auto found = of(self).streams_.find(id);
    return found != of(self).streams_.end() ? found->second.get() : nullptr;
  }

  static int on_head_start(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) noexcept {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST) return 0;
    const int32_t id = frame->hd.stream_id;
    of(self).streams_[id] = std::make_shared<Http2Stream>(of(self).shared_from_this(), id);
    return 0;
  }

  static int on_field(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                      void* self) noexcept {
    Http2Stream* stream = stream_of(self, frame->hd.stream_id);
    return stream != nullptr && stream->take_field(text_at(name, name_size), text_at(value, value_size))
               ? 0
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int on_frame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) noexcept {
    Http2Stream* stream = stream_of(self, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    std::optional<HttpHead> request =
        frame->hd.type == NGHTTP2_HEADERS ? stream->take_end_of_head(ends_stream(*frame)) : std::nullopt;
    if (ends_stream(*frame)) stream->take_end();
    // It starts only after this has returned.
    if (request) {
      const SideTask task(of(self).peer_->get_executor(),
                          answer_stream(of(self).handler_, stream->shared_from_this(), std::move(*request)));
    }
    return 0;
  }

  // Only a stream's own window holds its sender back, so that a stalled one stalls no other.
  static int on_data(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                     size_t size, void* self) noexcept {
    if (Http2Stream* stream = stream_of(self, id)) stream->take_data(text_at(bytes, size));
    return nghttp2_session_consume_connection(session, size) == 0 ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
  }

  static int on_data_to_send(nghttp2_session* /*session*/, nghttp2_frame* /*frame*/, const uint8_t* head,
                             size_t size, nghttp2_data_source* source, void* self) noexcept {
    constexpr size_t kFrameHeadBytes = 9;
    std::string& outgoing = of(self).outgoing_;
    if (size > kPieceBytes / 16) outgoing.reserve(kPieceBytes + kPieceBytes / 2);
    outgoing.append(text_at(head, kFrameHeadBytes))
        .append(static_cast<Http2Stream*>(source->ptr)->give(size));
    return outgoing.size() >= kPieceBytes ? NGHTTP2_ERR_PAUSE : 0;
  }

  static int on_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) noexcept {
    if (Http2Stream* stream = stream_of(self, frame->hd.stream_id); stream != nullptr && ends_stream(*frame))
      stream->take_sent_end();
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, int32_t id, uint32_t code, void* self) noexcept {
    if (const auto entry = of(self).streams_.extract(id))
      entry.mapped()->take_close(fmt::format("it ended the stream with {}", nghttp2_http2_strerror(code)));
    return 0;
  }

  // NOLINTEND(bugprone-exception-escape)

  static nghttp2_session_callbacks* all() {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_head_start);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_field);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_send_data_callback(callbacks, on_data_to_send);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    return callbacks;
  }

  static nghttp2_option* options() {
    nghttp2_option* made = nullptr;
    if (nghttp2_option_new(&made) != 0) throw std::bad_alloc();
    nghttp2_option_set_no_auto_window_update(made, 1);
    nghttp2_option_set_no_closed_streams(made, 1);
    return made;
  }
};

Http2Connection::Http2Connection(StreamPtr peer, RequestHandler handler)
    : peer_(std::move(peer)), handler_(std::move(handler)), has_output_(peer_->get_executor()) {
  static nghttp2_session_callbacks* const callbacks = Callbacks::all();
  static nghttp2_option* const options = Callbacks::options();
  if ((handler_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&session_, callbacks, this,
                                                                             options) != 0)
    throw std::bad_alloc();
  const std::array settings = {
      nghttp2_settings_entry{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kFirstWindowBytes},
      handler_ ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMostStreamsOfClient}
               : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, 1 << 30);
  note_idleness();
}

Http2Connection::~Http2Connection() { nghttp2_session_del(session_); }

void Http2Connection::close_when_idle() {
  is_retired_ = true;
  note_idleness();
}

void Http2Connection::note_idleness() {
  if (open_streams_ > 0 || has_ended_) return idle_.reset();
  if (is_retired_) return close();
  idle_.emplace(*peer_, kIdleTime);
}

bool Http2Connection::takes_requests() const {
  return !has_ended_ && peer_->is_open() && nghttp2_session_check_request_allowed(session_) != 0;
}

bool Http2Connection::has_room() const {
  return open_streams_ <
         nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

HttpStreamPtr Http2Connection::new_request() { return std::make_shared<Http2Stream>(shared_from_this(), 0); }

Task<> Http2Connection::send_all(std::shared_ptr<Http2Connection> connection) {
  const auto end = gsl::finally([&connection] { connection->close(); });
  nghttp2_session* session = connection->session_;
  std::string& outgoing = connection->outgoing_;
  while (!connection->has_ended_) {
    for (ssize_t size = 1; size > 0 && outgoing.size() < kPieceBytes;) {
      const uint8_t* bytes = nullptr;
      size = nghttp2_session_mem_send(session, &bytes);
      if (size < 0) co_return;
      if (size > 0) outgoing += text_at(bytes, size);
    }
    if (!outgoing.empty()) {
      co_await connection->peer_->write(std::exchange(outgoing, {}));
    } else if (nghttp2_session_want_read(session) != 0) {
      co_await connection->has_output_.wait();
    } else {
      co_return;
    }
  }
}

Task<> Http2Connection::receive_all() {
  for (;;) {
    const bool has_more = co_await peer_->fill();
    if (!has_more) co_return;
    {
      const std::string bytes = std::exchange(peer_->unread, {});
      if (nghttp2_session_mem_recv(session_, bytes_of(bytes), bytes.size()) < 0) co_return;
    }
    // A peer that never reads would have our answers to its frames pile up.
    constexpr size_t kMostQueuedFrames = 8192;
    if (nghttp2_session_get_outbound_queue_size(session_) > kMostQueuedFrames) co_return;
    if (nghttp2_session_want_write(session_) != 0 || nghttp2_session_want_read(session_) == 0)
      has_output_.ring();
    // Or a peer that always has more to say would have the gateway to itself.
    co_await asio::post(peer_->get_executor(), use_awaitable);
  }
}

Task<> Http2Connection::run(std::shared_ptr<Http2Connection> connection) {
  const auto end = gsl::finally([&connection] {
    connection->has_ended_ = true;
    connection->has_output_.ring();
    connection->close();
    for (const auto& [id, stream] : std::exchange(connection->streams_, {})) stream->take_close("it hung up");
  });
  const SideTask sending(connection->peer_->get_executor(), send_all(connection));
  co_await connection->receive_all();
}

}  // namespace cordon
