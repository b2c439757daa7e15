#pragma once

// Boost 1.74 uses this without including it.
#include <utility>
// The header above must come first.
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <memory>
#include <string>

#include "gateway/tls/tls_layer.h"
#include "policy/model/addresses.h"

namespace cordon {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using namespace std::chrono_literals;

template <typename Result = void>
using Task = asio::awaitable<Result>;

// For a head or a hello, for a connection to a host, and for a proxy's answer.
inline constexpr std::chrono::seconds kPatience = 30s;

asio::ip::address to_asio(const Address& address);
Address from_asio(const asio::ip::address& address);

// One side of a connection. One task at a time may read it, and one may write. Its methods throw when the
// connection breaks.
class Stream {
 public:
  explicit Stream(tcp::socket socket) : socket_(std::move(socket)) {}

  [[nodiscard]] asio::any_io_executor get_executor() { return socket_.get_executor(); }
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }
  // Once pass_all_to() has passed its end on.
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  template <typename Handler>
  auto connect(const tcp::endpoint& server, Handler&& handler) {
    return socket_.async_connect(server, std::forward<Handler>(handler));
  }
  void set_options();
  // From here on, all goes through TLS, which takes over what is unread. Throws TlsFailure.
  Task<> start_tls(std::unique_ptr<TlsLayer> tls);
  [[nodiscard]] bool speaks_http2() const { return tls_ && tls_->speaks_http2(); }

  // Until there are bytes to read, or the stream has ended.
  template <typename Handler>
  auto await_input(Handler&& handler) {
    return socket_.async_wait(tcp::socket::wait_read, std::forward<Handler>(handler));
  }
  [[nodiscard]] bool has_input() const { return socket_.available() != 0; }
  // Whether nothing has come since the last fill(), not even the end.
  [[nodiscard]] bool is_quiet();
  // Appends to `unread`. False at the end of the stream.
  Task<bool> fill();
  Task<std::string> take(size_t size);
  Task<> write(std::string bytes);
  // Passes bytes on inside the kernel, and so not through TLS. False if the stream ends before `count` have
  // come.
  Task<bool> splice_to(Stream& to, uint64_t count);
  // Passes on all that comes, and its end.
  Task<> pass_all_to(Stream& to);

  // For the two ends of a socket pair, which has no reset.
  void share_aborts_with(Stream& other) { was_aborted_ = other.was_aborted_ = std::make_shared<bool>(); }
  // Until nothing more can go either way.
  Task<> await_hang_up();

  void cancel_waits() { socket_.cancel(); }
  void end_writing();
  void close(boost::system::error_code ignored = {}) { socket_.close(ignored); }
  // Resets it, so that the other side does not take a broken stream for a whole one.
  void abort();
  // Sends last words, and reads on for a moment: closing over unread bytes would discard them.
  Task<> say_goodbye(std::string bytes);

  std::string unread;

 private:
  void require_clean_end() const;

  tcp::socket socket_;
  std::unique_ptr<TlsLayer> tls_;
  unsigned reads_ = 0;
  std::shared_ptr<bool> was_aborted_;
  bool has_ended_ = false;
};
using StreamPtr = std::shared_ptr<Stream>;

// Closes a socket or a stream that is still in use when the time is up.
class Deadline {
 public:
  template <typename Socket>
  Deadline(Socket& socket, std::chrono::milliseconds time) : timer_(socket.get_executor(), time) {
    timer_.async_wait([&socket, alive = std::weak_ptr(alive_)](boost::system::error_code ignored) {
      if (!alive.expired()) socket.close(ignored);
    });
  }

 private:
  asio::steady_timer timer_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

// Runs a task beside its starter. The task must own what it uses, and what it throws only ends it.
class SideTask {
 public:
  SideTask(const asio::any_io_executor& executor, Task<> task);
  Task<> join();

 private:
  std::shared_ptr<asio::steady_timer> end_;
};

// Passes everything on in both directions, until both have ended.
Task<> tunnel(StreamPtr client, StreamPtr server);

}  // namespace cordon
