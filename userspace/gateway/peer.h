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

#include "policy/addresses.h"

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

// One side of a connection. Its methods throw when that breaks.
struct Peer {
  explicit Peer(tcp::socket connected) : socket(std::move(connected)) {}

  void set_options();
  // Appends to `unread`. False at the end of the stream.
  Task<bool> fill();
  Task<std::string> take(size_t size);
  Task<> write(std::string bytes);
  void end_writing();
  void close();
  // Resets it, so that the other side does not take a broken stream for a whole one.
  void abort();
  // Sends last words, and reads on for a moment: closing over unread bytes would discard them.
  Task<> say_goodbye(std::string bytes);

  tcp::socket socket;
  std::string unread;
  bool has_ended = false;
};
using PeerPtr = std::shared_ptr<Peer>;

// Closes a socket that is still in use when the time is up.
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

// Passes bytes on inside the kernel. False if the stream ends before `count` have come.
Task<bool> splice_bytes(Peer& from, Peer& to, uint64_t count);
// Passes everything on in both directions, until both have ended.
Task<> tunnel(PeerPtr client, PeerPtr server);

}  // namespace cordon
