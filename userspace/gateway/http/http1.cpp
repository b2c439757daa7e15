#include "gateway/http/http1.h"

#include <fmt/core.h>

#include <gsl/util>

#include "gateway/net/bell.h"
#include "gateway/net/dialer.h"

namespace cordon {
namespace {

// What is the same in both directions: bodies.
class Http1Stream : public HttpStream {
 public:
  explicit Http1Stream(StreamPtr peer) : peer_(std::move(peer)), change_(peer_->get_executor()) {}

  Task<std::string> read() override {
    std::string piece;
    while (!has_read_all_ && piece.empty()) {
      if (is_over_) throw Error("the request is over");
      piece = take_unread();
      if (has_read_all_ || !piece.empty()) break;
      const bool has_more = co_await peer_->fill();
      if (!has_more && incoming_ != Framing::kUntilClosed) throw Error("its message ended early");
      has_read_all_ = !has_more;
    }
    if (has_read_all_) change_.ring();
    co_return piece;
  }

  Task<> write(std::string piece) override {
    if (piece.empty()) co_return;
    if (is_over_ || (outgoing_ == Framing::kLength && piece.size() > left_to_send_))
      throw Error("the body is longer than its head says");
    left_to_send_ -= piece.size();
    if (outgoing_ == Framing::kChunks) piece = fmt::format("{:x}\r\n{}\r\n", piece.size(), piece);
    co_await peer_->write(std::move(piece));
    if (outgoing_ == Framing::kLength && left_to_send_ == 0) has_sent_all_ = true;
  }

  Task<> finish(std::vector<Field> /*last_fields*/) override {
    if (has_sent_all_) co_return;
    if (is_over_ || (outgoing_ == Framing::kLength && left_to_send_ != 0))
      throw Error("the body is shorter than its head says");
    if (outgoing_ == Framing::kChunks) co_await peer_->write("0\r\n\r\n");
    if (outgoing_ == Framing::kUntilClosed) peer_->end_writing();
    has_sent_all_ = true;
  }

 protected:
  enum class Framing { kLength, kChunks, kUntilClosed };

  void expect_body(std::shared_ptr<HttpReader> message, bool is_websocket) {
    reader_ = std::move(message);
    left_to_read_ = reader_->length().value_or(0);
    incoming_ = reader_->is_chunked() ? Framing::kChunks : Framing::kLength;
    if (is_websocket || !reader_->length()) incoming_ = Framing::kUntilClosed;
    has_read_all_ = incoming_ == Framing::kLength && left_to_read_ == 0;
  }

  // All of a head but its first line.
  std::string lines_for(const HttpHead& head, bool may_chunk) {
    std::string lines;
    for (const auto& [name, value] : head.fields)
      lines.append(name).append(": ").append(value).append("\r\n");
    if (head.is_interim()) return lines + "\r\n";
    if (head.is_websocket) {
      outgoing_ = Framing::kUntilClosed;
      return lines + "Upgrade: websocket\r\nConnection: Upgrade\r\n\r\n";
    }
    has_sent_all_ = !head.has_body;
    left_to_send_ = head.has_body ? head.length.value_or(0) : 0;
    if (head.has_body && !head.length) outgoing_ = may_chunk ? Framing::kChunks : Framing::kUntilClosed;
    if (head.length) lines += fmt::format("Content-Length: {}\r\n", *head.length);
    if (outgoing_ == Framing::kChunks) lines += "Transfer-Encoding: chunked\r\n";
    return lines + (keeps_alive_ ? "\r\n" : "Connection: close\r\n\r\n");
  }

  StreamPtr peer_;
  Bell change_;
  bool has_read_all_ = false;
  bool has_sent_all_ = false;
  bool keeps_alive_ = false;
  bool is_over_ = false;

 private:
  std::string take_unread() {
    std::string& unread = peer_->unread;
    std::string piece;
    if (incoming_ == Framing::kChunks) {
      const Progress progress = reader_->read_chunk_data(unread, piece);
      if (progress != Progress::kMore && progress != Progress::kDone) throw Error("its chunks are malformed");
      has_read_all_ = progress == Progress::kDone;
      return piece;
    }
    piece.swap(unread);
    if (incoming_ == Framing::kUntilClosed) return piece;
    if (piece.size() > left_to_read_) {
      unread = piece.substr(left_to_read_);
      piece.resize(left_to_read_);
    }
    left_to_read_ -= piece.size();
    has_read_all_ = left_to_read_ == 0;
    return piece;
  }

  std::shared_ptr<HttpReader> reader_;
  Framing incoming_ = Framing::kLength;
  Framing outgoing_ = Framing::kLength;
  uint64_t left_to_read_ = 0;
  uint64_t left_to_send_ = 0;
};

class Http1ToServer : public Http1Stream {
 public:
  Http1ToServer(StreamPtr server, std::optional<Proxy> proxy, std::function<void(StreamPtr)> keep)
      : Http1Stream(std::move(server)), proxy_(std::move(proxy)), keep_(std::move(keep)) {}

  Task<> send_head(HttpHead head) override {
    is_head_ = head.method == "HEAD";
    wants_websocket_ = head.is_websocket;
    // A server that ignores a body would take it for another request.
    keeps_alive_ = !head.has_body && !head.is_websocket;
    if (proxy_ && !proxy_->user.empty()) head.fields.push_back({"Proxy-Authorization", basic_login(*proxy_)});
    std::string text = fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n", head.method,
                                   proxy_ ? "http://" + head.authority : "", head.target, head.authority);
    text += lines_for(head, true);
    co_await peer_->write(std::move(text));
  }

  Task<HttpHead> read_response() override {
    const auto response = std::make_shared<HttpResponse>(is_head_);
    const Progress progress = co_await read_head(*peer_, *response);
    if (progress == Progress::kMore) throw Error("it hung up");
    if (progress != Progress::kDone || response->status() < kContinue ||
        (response->status() == kSwitchingProtocols && !(wants_websocket_ && response->starts_websocket())))
      throw Error("its answer is not HTTP");
    HttpHead head = response->to_head();
    if (!head.is_interim()) {
      keeps_alive_ = keeps_alive_ && response->keeps_alive();
      expect_body(response, head.is_websocket);
    }
    co_return head;
  }

  void end() override {
    if (std::exchange(is_over_, true)) return;
    if (has_read_all_ && keeps_alive_) return keep_(peer_);
    has_read_all_ ? peer_->close() : peer_->abort();
  }

 private:
  std::optional<Proxy> proxy_;
  std::function<void(StreamPtr)> keep_;
  bool is_head_ = false;
  bool wants_websocket_ = false;
};

class Http1ToClient : public Http1Stream {
 public:
  Http1ToClient(StreamPtr client, std::shared_ptr<HttpRequest> request, bool is_last)
      : Http1Stream(std::move(client)), request_(std::move(request)) {
    keeps_alive_ =
        !is_last && request_->is_http11() && request_->keeps_alive() && !request_->wants_websocket();
    expect_body(request_, false);
  }

  Task<HttpHead> read_response() override { throw Error("a client gives no response"); }

  Task<> send_head(HttpHead head) override {
    if (head.is_interim() && !request_->is_http11()) co_return;
    if (head.is_websocket) expect_body(request_, true);
    if (!head.is_interim()) keeps_alive_ = keeps_alive_ && has_read_all_;
    // HTTP/2 needs no length to say that no body follows.
    if (!head.has_body && !request_->is_head() && head.status >= kOk && !head.has_bodiless_status())
      head.length = 0;
    std::string text = fmt::format("HTTP/1.1 {} {}\r\n", head.status, status_words(head.status));
    text += lines_for(head, request_->is_http11());
    co_await peer_->write(std::move(text));
  }

  void end() override {
    if (std::exchange(is_over_, true)) return;
    if (!has_sent_all_) peer_->abort();
    idle_.emplace(*peer_, kIdleTime);
    change_.ring();
  }

  // Waits for the next request meanwhile, and so notices a client that goes.
  Task<> watch() {
    while (!has_read_all_ && !is_over_) co_await change_.wait();
    if (!keeps_alive_ || !peer_->unread.empty()) co_return;
    bool is_there = false;
    const auto tell = gsl::finally([&] {
      if (!is_there) depart();
    });
    is_there = co_await peer_->fill();
  }

  [[nodiscard]] bool can_take_another() const { return keeps_alive_ && has_sent_all_ && !has_departed; }

 private:
  std::shared_ptr<HttpRequest> request_;
  std::optional<Deadline> idle_;
};

Task<> watch_client(std::shared_ptr<Http1ToClient> stream) { co_await stream->watch(); }

}  // namespace

HttpStreamPtr http1_request(StreamPtr server, std::optional<Proxy> proxy,
                            std::function<void(StreamPtr)> keep) {
  return std::make_shared<Http1ToServer>(std::move(server), std::move(proxy), std::move(keep));
}

Task<bool> answer_http1(StreamPtr client, std::shared_ptr<HttpRequest> request, RequestHandler handler,
                        bool is_last) {
  const auto stream = std::make_shared<Http1ToClient>(client, request, is_last);
  SideTask watching(client->get_executor(), watch_client(stream));
  {
    const auto end = gsl::finally([&stream] { stream->end(); });
    HttpHead head = request->to_head();
    co_await handler(stream, std::move(head));
  }
  if (stream->can_take_another()) co_await watching.join();
  co_return stream->can_take_another();
}

}  // namespace cordon
