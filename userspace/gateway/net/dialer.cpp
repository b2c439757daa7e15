#include "gateway/net/dialer.h"

#include <fmt/core.h>
#include <sys/un.h>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>

#include "base/encodings.h"

namespace cordon {
namespace {

struct Race {
  explicit Race(const asio::any_io_executor& executor) : bell(executor) {}

  asio::steady_timer bell;
  std::vector<StreamPtr> runners;
  size_t finished = 0;
  StreamPtr winner;
  std::string failure = "the name has no address";
};

void enter(const std::shared_ptr<Race>& race, const tcp::endpoint& server) {
  const StreamPtr peer =
      race->runners.emplace_back(std::make_shared<Stream>(tcp::socket(race->bell.get_executor())));
  peer->connect(server, [race, peer](const boost::system::error_code& failure) {
    if (failure) race->failure = failure.message();
    if (!failure && !race->winner) race->winner = peer;
    race->finished++;
    race->bell.cancel();
  });
}

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

// RFC 1928 and 1929.
Task<> ask_socks_proxy(Stream& peer, const Proxy& proxy, const std::string& host, uint16_t port) {
  enum : char {
    kVersion = 5,
    kConnect = 1,
    kNoLogin = 0,
    kLogin = 2,
    kLoginVersion = 1,
    kIpv4 = 1,
    kName = 3,
    kIpv6 = 4
  };
  std::string greeting = {kVersion, 1, kNoLogin};
  if (!proxy.user.empty()) greeting = {kVersion, 2, kNoLogin, kLogin};
  co_await peer.write(greeting);
  const std::string choice = co_await peer.take(2);
  if (choice[0] != kVersion || greeting.find(choice[1], 2) == std::string::npos) {
    throw Error("it does not speak SOCKS5, or wants a log-in");
  }
  if (choice[1] == kLogin) {
    co_await peer.write(static_cast<char>(kLoginVersion) + counted(proxy.user) + counted(proxy.password));
    const std::string verdict = co_await peer.take(2);
    if (verdict[1] != 0) throw Error("it refused the log-in");
  }

  std::string request = {kVersion, kConnect, 0};
  if (const std::optional<Address> address = Authority::parse(host).value().address) {
    const bool is_ipv4 = to_asio(*address).is_v4();
    request.push_back(static_cast<char>(is_ipv4 ? kIpv4 : kIpv6));
    request.append(reinterpret_cast<const char*>(&address->at(is_ipv4 ? 3 : 0)),
                   is_ipv4 ? 4 : sizeof(Address));
  } else {
    request += static_cast<char>(kName) + counted(host);
  }
  request += {static_cast<char>(port >> 8), static_cast<char>(port)};
  co_await peer.write(request);
  // Up to the first byte of the proxy's own address.
  const std::string reply = co_await peer.take(5);
  if (reply[1] != 0)
    throw Error(fmt::format("it answered with SOCKS code {}", static_cast<unsigned char>(reply[1])));
  const size_t rest = reply[3] == kName ? static_cast<unsigned char>(reply[4]) : (reply[3] == kIpv4 ? 3 : 15);
  co_await peer.take(rest + sizeof(port));
}

Task<> copy_all(StreamPtr from, StreamPtr to) {
  try {
    for (bool has_more = true; has_more;) {
      has_more = co_await from->fill();
      co_await to->write(std::exchange(from->unread, {}));
    }
    to->end_writing();
  } catch (const std::exception&) {
    from->abort();
    to->abort();
  }
}

Task<> bridge(StreamPtr plain, StreamPtr encrypted) {
  const SideTask downwards(plain->get_executor(), copy_all(encrypted, plain));
  SideTask upwards(plain->get_executor(), copy_all(plain, encrypted));
  // A proxy need not read the rest, or close its side.
  co_await plain->await_hang_up();
  const Deadline deadline(*encrypted, 5s);
  co_await upwards.join();
  encrypted->close();
}

}  // namespace

StreamPtr plain_end_of(StreamPtr encrypted) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), "make a socket");
  const asio::any_io_executor executor = encrypted->get_executor();
  const auto inner = std::make_shared<Stream>(tcp::socket(executor, tcp::v4(), ends[0]));
  StreamPtr outer = std::make_shared<Stream>(tcp::socket(executor, tcp::v4(), ends[1]));
  inner->share_aborts_with(*outer);
  const SideTask bridging(executor, bridge(inner, std::move(encrypted)));
  return outer;
}

Task<StreamPtr> dial(std::vector<Address> addresses, uint16_t port) {
  constexpr size_t kMaxTries = 6;
  addresses.resize(std::min(addresses.size(), kMaxTries));
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto race = std::make_shared<Race>(executor);
  const auto end = std::chrono::steady_clock::now() + kPatience;
  while (!race->winner && race->finished < addresses.size() && std::chrono::steady_clock::now() < end) {
    if (race->runners.size() < addresses.size())
      enter(race, {to_asio(addresses[race->runners.size()]), port});
    race->bell.expires_at(race->runners.size() < addresses.size() ? std::chrono::steady_clock::now() + 250ms
                                                                  : end);
    boost::system::error_code ignored;
    co_await race->bell.async_wait(asio::redirect_error(use_awaitable, ignored));
  }
  for (const StreamPtr& runner : race->runners) {
    if (runner != race->winner) runner->close();
  }
  if (!race->winner)
    throw Error(race->finished == addresses.size() ? race->failure : "it did not answer in time");
  race->winner->set_options();
  co_return race->winner;
}

StreamPtr dial_unix(const asio::any_io_executor& executor, std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size =
      offsetof(sockaddr_un, sun_path) + name.copy(std::data(address.sun_path), sizeof(address.sun_path));
  // Nothing that a Stream does after connecting is particular to TCP.
  tcp::socket socket(
      executor, tcp::v4(),
      checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
  checked(::connect(socket.native_handle(), reinterpret_cast<const sockaddr*>(&address), size),
          "connect to its socket");
  return std::make_shared<Stream>(std::move(socket));
}

std::string basic_login(const Proxy& proxy) {
  return proxy.user.empty() ? "" : "Basic " + to_base64(proxy.user + ":" + proxy.password);
}

Task<Progress> read_head(Stream& peer, HttpReader& reader) {
  for (;;) {
    const Progress progress = reader.read_head(peer.unread);
    if (progress != Progress::kMore) co_return progress;
    const bool has_more = co_await peer.fill();
    if (!has_more) co_return progress;
  }
}

Task<> ask_proxy(Stream& peer, const Proxy& proxy, std::string host, uint16_t port) {
  const Deadline deadline(peer, kPatience);
  if (proxy.speaks_socks) {
    co_await ask_socks_proxy(peer, proxy, host, port);
    co_return;
  }
  std::string request = fmt::format("CONNECT {0}:{1} HTTP/1.1\r\nHost: {0}:{1}\r\n", host, port);
  if (!proxy.user.empty()) request += fmt::format("Proxy-Authorization: {}\r\n", basic_login(proxy));
  co_await peer.write(request + "\r\n");
  HttpResponse response(true);
  const Progress progress = co_await read_head(peer, response);
  if (progress != Progress::kDone) throw Error("it gave no HTTP answer");
  if (response.status() / 100 != 2) throw Error(fmt::format("it answered {}", response.status()));
}

}  // namespace cordon
