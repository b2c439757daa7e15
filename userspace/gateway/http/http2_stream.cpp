#include "gateway/http/http2_stream.h"

#include <charconv>

#include "gateway/net/progress.h"

namespace cordon {
namespace {

// What all windows together may still grow by.
int64_t spare_window_bytes = 32 << 20;

template <typename Number>
Number number_in(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// nghttp2 copies them, and puts the names in small letters.
std::vector<nghttp2_nv> pairs_of(std::vector<Field>& fields) {
  std::vector<nghttp2_nv> pairs;
  pairs.reserve(fields.size());
  for (auto& [name, value] : fields) {
    // Compressing a credential beside what the client chooses would show it in the length.
    const uint8_t flags = name.starts_with(':') ? NGHTTP2_NV_FLAG_NONE : NGHTTP2_NV_FLAG_NO_INDEX;
    pairs.push_back({reinterpret_cast<uint8_t*>(name.data()), reinterpret_cast<uint8_t*>(value.data()),
                     name.size(), value.size(), flags});
  }
  return pairs;
}

}  // namespace

Http2Stream::Http2Stream(std::shared_ptr<Http2Connection> connection, int32_t id)
    : connection_(std::move(connection)), id_(id), change_(connection_->peer_->get_executor()) {
  connection_->open_streams_++;
  connection_->note_idleness();
}

// NOLINTNEXTLINE(bugprone-exception-escape): setting a timer does not fail
Http2Stream::~Http2Stream() {
  spare_window_bytes += window_ - kFirstWindowBytes;
  connection_->open_streams_--;
  connection_->note_idleness();
}

void Http2Stream::require_open() const {
  if (closing_ || is_over_) throw Error(closing_.value_or("the request is over"));
}

bool Http2Stream::take_field(std::string_view name, std::string_view value) {
  constexpr size_t kOverhead = 32;  // as HPACK counts
  head_bytes_ += name.size() + value.size() + kOverhead;
  if (head_bytes_ > kMaxHeadBytes) return false;
  if (name == ":method") next_head_.method = value;
  if (name == ":path") next_head_.target = value;
  if (name == ":status") next_head_.status = number_in<unsigned>(value);
  if (name == "content-length") next_head_.length = number_in<uint64_t>(value);
  // Two that differ make one that names no host.
  if ((name == ":authority" || name == "host") && next_head_.authority != value)
    next_head_.authority += (next_head_.authority.empty() ? "" : " ") + std::string(value);
  if (const std::string cookies = name == "cookie" ? next_head_.get(name) : ""; !cookies.empty()) {
    next_head_.set(name, cookies + "; " + std::string(value));
  } else if (!name.starts_with(':')) {
    next_head_.add(name, value);
  }
  return true;
}

std::optional<HttpHead> Http2Stream::take_end_of_head(bool ends_stream) {
  HttpHead head = std::exchange(next_head_, {});
  if (has_final_head_) {
    trailers = std::move(head.fields);
    return std::nullopt;
  }
  has_final_head_ = !head.is_interim();
  head.has_body = has_final_head_ && !ends_stream && !answers_head_ && !head.has_bodiless_status();
  if (is_to_client()) return head;
  responses_.push_back(std::move(head));
  change_.ring();
  return std::nullopt;
}

void Http2Stream::take_data(std::string_view bytes) {
  if (is_over_ || bytes.empty()) return;
  if (incoming_.empty() || incoming_.back().size() + bytes.size() > kPieceBytes)
    incoming_.emplace_back().reserve(bytes.size() > kPieceBytes / 16 ? kPieceBytes : 0);
  incoming_.back() += bytes;
  change_.ring();
}

void Http2Stream::take_end() {
  has_read_all_ = true;
  change_.ring();
}

void Http2Stream::take_sent_end() {
  has_sent_all_ = true;
  change_.ring();
}

void Http2Stream::take_close(std::string cause) {
  closing_ = std::move(cause);
  change_.ring();
  if (is_to_client() && !has_sent_all_) depart();
}

Task<HttpHead> Http2Stream::read_response() {
  while (responses_.empty()) {
    require_open();
    co_await change_.wait();
  }
  HttpHead head = std::move(responses_.front());
  responses_.pop_front();
  co_return head;
}

// A reader that keeps up gets a wider window, so that a distant server need not wait for it.
void Http2Stream::widen_window(size_t taken) {
  constexpr int32_t kWidest = 8 << 20;
  taken_in_window_ += taken;
  if (!incoming_.empty() || std::cmp_less(taken_in_window_, window_) || window_ >= kWidest ||
      spare_window_bytes < window_)
    return;
  spare_window_bytes -= window_;
  window_ *= 2;
  taken_in_window_ = 0;
  nghttp2_session_set_local_window_size(session(), NGHTTP2_FLAG_NONE, id_, window_);
}

Task<std::string> Http2Stream::read() {
  while (incoming_.empty()) {
    if (has_read_all_ && !is_over_) co_return "";
    require_open();
    co_await change_.wait();
  }
  std::string piece = std::move(incoming_.front());
  incoming_.pop_front();
  if (!closing_ && !has_read_all_) {
    nghttp2_session_consume_stream(session(), id_, piece.size());
    widen_window(piece.size());
    if (nghttp2_session_want_write(session()) != 0) connection_->has_output_.ring();
  }
  co_return piece;
}

ssize_t Http2Stream::on_data_wanted(nghttp2_session* session, int32_t id, uint8_t* /*unused*/, size_t room,
                                    uint32_t* flags, nghttp2_data_source* source,
                                    void* /*connection*/) noexcept {
  Http2Stream& stream = *static_cast<Http2Stream*>(source->ptr);
  const size_t size = std::min(room, stream.outgoing_.size() - stream.sent_);
  if (size > 0) {
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    return static_cast<ssize_t>(size);
  }
  if (!stream.last_fields_) return NGHTTP2_ERR_DEFERRED;
  *flags |= NGHTTP2_DATA_FLAG_EOF;
  if (const std::vector<nghttp2_nv> pairs = pairs_of(*stream.last_fields_); !pairs.empty()) {
    *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_submit_trailer(session, id, pairs.data(), pairs.size());
  }
  return 0;
}

std::string_view Http2Stream::give(size_t size) {
  const std::string_view bytes = std::string_view(outgoing_).substr(sent_, size);
  sent_ += size;
  if (sent_ == outgoing_.size()) change_.ring();
  return bytes;
}

Task<> Http2Stream::send_head(HttpHead head) {
  require_open();
  if (connection_->has_ended_) throw Error("it hung up");
  std::vector<Field> fields = {{":status", std::to_string(head.status)}};
  if (!is_to_client())
    fields = {{":method", head.method},
              {":scheme", "https"},
              {":authority", head.authority},
              {":path", head.target}};
  std::ranges::move(head.fields, std::back_inserter(fields));
  if (head.length && !head.is_interim()) fields.push_back({"content-length", std::to_string(*head.length)});
  const std::vector<nghttp2_nv> pairs = pairs_of(fields);
  const nghttp2_data_provider body{{.ptr = this}, on_data_wanted};
  const nghttp2_data_provider* provider = head.has_body ? &body : nullptr;
  int result = 0;
  if (!is_to_client()) {
    answers_head_ = head.method == "HEAD";
    result = id_ = nghttp2_submit_request(session(), nullptr, pairs.data(), pairs.size(), provider, nullptr);
    if (id_ > 0) connection_->streams_[id_] = shared_from_this();
  } else if (head.is_interim()) {
    result = nghttp2_submit_headers(session(), NGHTTP2_FLAG_NONE, id_, nullptr, pairs.data(), pairs.size(),
                                    nullptr);
  } else {
    result = nghttp2_submit_response(session(), id_, pairs.data(), pairs.size(), provider);
  }
  if (result < 0) throw Error(nghttp2_strerror(result));
  connection_->has_output_.ring();
  if (is_to_client() && !head.has_body && !head.is_interim()) co_await finish({});
}

void Http2Stream::wake_sender() {
  nghttp2_session_resume_data(session(), id_);
  connection_->has_output_.ring();
}

Task<> Http2Stream::write(std::string piece) {
  if (piece.empty()) co_return;
  require_open();
  outgoing_ = std::move(piece);
  sent_ = 0;
  wake_sender();
  while (sent_ < outgoing_.size()) {
    require_open();
    co_await change_.wait();
  }
  std::string().swap(outgoing_);
  sent_ = 0;
}

Task<> Http2Stream::finish(std::vector<Field> last_fields) {
  last_fields_ = std::move(last_fields);
  wake_sender();
  while (!has_sent_all_) {
    require_open();
    co_await change_.wait();
  }
}

void Http2Stream::end() {
  if (std::exchange(is_over_, true)) return;
  incoming_.clear();
  change_.ring();
  if (closing_ || id_ <= 0 || (has_sent_all_ && has_read_all_)) return;
  // A client whose response is whole is only asked to stop sending.
  const uint32_t to_client = has_sent_all_ ? NGHTTP2_NO_ERROR : NGHTTP2_INTERNAL_ERROR;
  nghttp2_submit_rst_stream(session(), NGHTTP2_FLAG_NONE, id_, is_to_client() ? to_client : +NGHTTP2_CANCEL);
  connection_->has_output_.ring();
}

}  // namespace cordon
