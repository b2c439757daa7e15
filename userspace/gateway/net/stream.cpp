#include "gateway/net/stream.h"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <bit>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/write.hpp>

#include "base/fd.h"
#include "gateway/net/bell.h"

namespace cordon {
namespace {

struct Pipe {
  Fd out;
  Fd in;
};

// A user's pipes shrink once they hold 64 MiB, so only a stalled stream keeps one.
Pipe spare_pipe;

Pipe take_pipe() {
  if (spare_pipe.in) return std::exchange(spare_pipe, {});
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

ssize_t move_bytes(int from, int to, uint64_t count) {
  constexpr uint64_t kMostAtOnce = 1 << 20;
  return splice(from, nullptr, to, nullptr, std::min(count, kMostAtOnce), SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
}

Task<> pass_on(StreamPtr from, StreamPtr to) { co_await from->pass_all_to(*to); }

}  // namespace

asio::ip::address to_asio(const Address& address) {
  const asio::ip::address_v6 six(std::bit_cast<asio::ip::address_v6::bytes_type>(address));
  if (six.is_v4_mapped()) return asio::ip::make_address_v4(asio::ip::v4_mapped, six);
  return six;
}

Address from_asio(const asio::ip::address& address) {
  const auto six =
      address.is_v4() ? asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4()) : address.to_v6();
  return std::bit_cast<Address>(six.to_bytes());
}

// The client's own keep-alive probes reach only the gateway.
void Stream::set_options() {
  constexpr int kIdleSeconds = 60;
  socket_.native_non_blocking(true);
  socket_.set_option(tcp::no_delay(true));
  socket_.set_option(tcp::socket::keep_alive(true));
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_KEEPIDLE, &kIdleSeconds, sizeof(kIdleSeconds));
}

Task<> Stream::start_tls(std::unique_ptr<TlsLayer> tls) {
  tls_ = std::move(tls);
  tls_->attach(socket_.native_handle(), std::exchange(unread, {}));
  for (;;) {
    const bool is_done = tls_->shake_hands();
    co_await write("");
    if (is_done) co_return;
    co_await socket_.async_wait(tcp::socket::wait_read, use_awaitable);
    if (!is_open()) throw Error("the handshake took too long");
  }
}

bool Stream::is_quiet() {
  char byte = 0;
  return is_open() && !(tls_ && tls_->has_pending()) &&
         recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

void Stream::require_clean_end() const {
  if (was_aborted_ && *was_aborted_) throw Error("the connection broke");
}

// It reads into a buffer that all share, so that an idle connection holds none.
Task<bool> Stream::fill() {
  static std::array<char, 16384> buffer;
  // Or a peer that always has more to say would have the gateway to itself.
  constexpr unsigned kReadsInATurn = 16;
  if (tls_ && ++reads_ % kReadsInATurn == 0) co_await asio::post(get_executor(), use_awaitable);
  while (tls_) {
    // Its descriptor's number may be another connection's by now.
    if (!is_open()) throw Error("the connection is closed");
    const TlsLayer::Input input = tls_->read(unread);
    if (input == TlsLayer::Input::kEnded) require_clean_end();
    if (input != TlsLayer::Input::kNoneYet) co_return input == TlsLayer::Input::kSome;
    co_await socket_.async_wait(tcp::socket::wait_read, use_awaitable);
  }
  for (;;) {
    co_await socket_.async_wait(tcp::socket::wait_read, use_awaitable);
    const ssize_t count = recv(socket_.native_handle(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) continue;
    unread.append(buffer.data(), checked(count, "read from the connection"));
    if (count == 0) require_clean_end();
    co_return count > 0;
  }
}

Task<std::string> Stream::take(size_t size) {
  while (unread.size() < size) {
    const bool has_more = co_await fill();
    if (!has_more) throw Error("the connection ended early");
  }
  std::string bytes = unread.substr(0, size);
  unread.erase(0, size);
  co_return bytes;
}

Task<> Stream::write(std::string bytes) {
  if (tls_) {
    std::string sealed = tls_->seal(bytes);
    bytes.swap(sealed);
  }
  if (!bytes.empty()) co_await asio::async_write(socket_, asio::buffer(bytes), use_awaitable);
}

void Stream::end_writing() {
  boost::system::error_code ignored;
  if (tls_ && is_open()) {
    const std::string alert = tls_->goodbye();
    send(socket_.native_handle(), alert.data(), alert.size(), MSG_DONTWAIT);
  }
  socket_.shutdown(tcp::socket::shutdown_send, ignored);
}

void Stream::abort() {
  if (was_aborted_) *was_aborted_ = true;
  boost::system::error_code ignored;
  socket_.set_option(tcp::socket::linger(true, 0), ignored);
  close();
}

Task<> Stream::say_goodbye(std::string bytes) {
  const Deadline deadline(*this, 5s);
  co_await write(std::move(bytes));
  end_writing();
  // What comes now is only dropped, so it need not be decrypted.
  tls_.reset();
  for (bool has_more = true; has_more; unread.clear()) has_more = co_await fill();
}

SideTask::SideTask(const asio::any_io_executor& executor, Task<> task)
    : end_(std::make_shared<asio::steady_timer>(executor, asio::steady_timer::time_point::max())) {
  asio::co_spawn(executor, std::move(task),
                 [end = end_](const std::exception_ptr& /*failure*/) { end->expires_at({}); });
}

Task<> SideTask::join() {
  boost::system::error_code ignored;
  if (end_->expiry() == asio::steady_timer::time_point::max()) {
    co_await end_->async_wait(asio::redirect_error(use_awaitable, ignored));
  }
}

Task<bool> Stream::splice_to(Stream& to, uint64_t count) {
  while (count > 0) {
    if (!unread.empty()) {
      std::string bytes = unread.substr(0, count);
      unread.erase(0, bytes.size());
      count -= bytes.size();
      co_await to.write(std::move(bytes));
      continue;
    }
    co_await socket_.async_wait(tcp::socket::wait_read, use_awaitable);
    Pipe pipe = take_pipe();
    const ssize_t taken = move_bytes(socket_.native_handle(), pipe.in.get(), count);
    if (taken < 0 && errno != EAGAIN) throw system_error("read from the connection");
    for (ssize_t left = taken; left > 0;) {
      const ssize_t sent = move_bytes(pipe.out.get(), to.socket_.native_handle(), left);
      if (sent < 0 && errno == EAGAIN) {
        co_await to.socket_.async_wait(tcp::socket::wait_write, use_awaitable);
      } else {
        left -= checked(sent, "write to the connection");
      }
    }
    spare_pipe = std::move(pipe);
    if (taken > 0) {
      count -= taken;
      continue;
    }
    // splice() stops at urgent data just as at the end, and a plain read tells the two apart.
    const bool has_more = co_await fill();
    if (!has_more) co_return false;
  }
  co_return true;
}

Task<> Stream::await_hang_up() {
  boost::system::error_code ignored;
  co_await socket_.async_wait(tcp::socket::wait_error, asio::redirect_error(use_awaitable, ignored));
}

Task<> Stream::pass_all_to(Stream& to) {
  try {
    co_await splice_to(to, UINT64_MAX);
    to.end_writing();
    has_ended_ = true;
    if (to.has_ended_) {
      to.cancel_waits();
      co_return;
    }
    // A side that has finished sending may still go away, and nothing else would notice.
    co_await await_hang_up();
    if (!to.has_ended_) to.close();
  } catch (const std::exception&) {
    abort();
    to.abort();
  }
}

Task<> tunnel(StreamPtr client, StreamPtr server) {
  SideTask upwards(client->get_executor(), pass_on(client, server));
  co_await pass_on(server, client);
  co_await upwards.join();
}

}  // namespace cordon
