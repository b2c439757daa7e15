#include "gateway/gateway.h"

#include <sys/prctl.h>

#include <csignal>
#include <list>

#include "control/channel.h"
#include "gateway/privileges.h"
#include "gateway/session.h"
#include "host/confinement.h"
// The headers above must come first.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>

namespace cordon {
namespace {

constexpr size_t kMaxConnections = 1024;

class Gateway {
 public:
  Gateway(GatewaySetup setup, int root, int launcher, Channel& channel)
      : gatekeeper_(std::move(setup), root),
        launcher_(loop_, dup(launcher)),
        daemon_(loop_, dup(channel.fd())) {
    listen(asio::ip::address_v4::loopback());
    try {
      listen(asio::ip::address_v6::loopback());
    } catch (const Error&) {
      ready_.ports[0][1] = ready_.ports[1][1] = 0;  // IPv6 is switched off.
    }
    launcher_.async_wait(asio::posix::stream_descriptor::wait_read,
                         [](const boost::system::error_code&) { _exit(0); });
    start(follow_files());
    follow_policy(channel);
  }

  [[nodiscard]] const GatewayReady& ready() const { return ready_; }
  void run() { loop_.run(); }

 private:
  // If one of these fails the gateway ends, and cordond starts another.
  void start(Task<> task) {
    asio::co_spawn(loop_, std::move(task), [](const std::exception_ptr& /*failure*/) { _exit(1); });
  }

  void listen(const asio::ip::address& address) try {
    constexpr int kBurstBytes = 1 << 20;
    tcp::acceptor& acceptor = acceptors_.emplace_back(loop_, tcp::endpoint(address, 0), false);
    udp::socket& socket = datagram_sockets_.emplace_back(loop_, udp::endpoint(address, 0));
    socket.set_option(udp::socket::receive_buffer_size(kBurstBytes));
    ready_.ports[0][address.is_v6() ? 1 : 0] = acceptor.local_endpoint().port();
    ready_.ports[1][address.is_v6() ? 1 : 0] = socket.local_endpoint().port();
    start(accept_all(acceptor));
    start(names_.serve(socket));
  } catch (const boost::system::system_error& error) {
    throw Error("the gateway cannot listen on " + address.to_string() + ": " + error.what(),
                "Rules by host name need the loopback interface to be up.");
  }

  // It serves nobody between the two steps of a change, and ends if that is broken off.
  void follow_policy(Channel& channel) {
    daemon_.async_wait(asio::posix::stream_descriptor::wait_read,
                       [this, &channel](const boost::system::error_code&) {
                         constexpr auto kTimeToSwitch = 60s;
                         std::optional<Message> message = channel.receive(kTimeToSwitch);
                         if (!message) return;  // It goes on without cordond.
                         gatekeeper_.revise(std::get<GatewaySetup>(std::move(*message)));
                         channel.send(Done{});
                         channel.expect<Done>(kTimeToSwitch);
                         follow_policy(channel);
                       });
  }

  Task<> follow_files() {
    for (asio::steady_timer timer(loop_);; gatekeeper_.follow_files()) {
      timer.expires_after(1s);
      co_await timer.async_wait(use_awaitable);
    }
  }

  Task<> accept_all(tcp::acceptor& acceptor) {
    for (;;) {
      tcp::endpoint sender;
      tcp::socket socket(loop_);
      co_await acceptor.async_accept(socket, sender, use_awaitable);
      const SideTask task(loop_.get_executor(),
                          serve(std::make_shared<Peer>(std::move(socket)),
                                endpoint_at(from_asio(sender.address()), sender.port())));
    }
  }

  Task<> serve(PeerPtr peer, cordon_endpoint client) {
    std::optional<Target> target = Hooks::origin_of(peer->socket.native_handle());
    if (!target || connections_ == kMaxConnections) {
      gatekeeper_.report(client, {CORDON_OP_CONNECT, {CORDON_OVER_LIMIT}, target.value_or(Target{})});
      peer->abort();
      co_return;
    }
    connections_++;
    const std::shared_ptr<void> done(nullptr, [this](void* /*nothing*/) { connections_--; });
    peer->set_options();
    Session session(gatekeeper_, names_, peer, client, std::move(*target));
    co_await session.run();
  }

  asio::io_context loop_{1};
  Gatekeeper gatekeeper_;
  NameService names_{gatekeeper_};
  asio::posix::stream_descriptor launcher_;
  asio::posix::stream_descriptor daemon_;
  std::list<tcp::acceptor> acceptors_;
  std::list<udp::socket> datagram_sockets_;
  GatewayReady ready_;
  size_t connections_ = 0;
};

}  // namespace

int run_gateway() {
  prctl(PR_SET_NAME, kGatewayName);
  std::signal(SIGPIPE, SIG_IGN);
  Channel channel{Fd(STDIN_FILENO), Channel::Descriptors::kAccept};
  try {
    auto setup = channel.expect<GatewaySetup>(kForever);
    std::vector<Fd> given = channel.take_descriptors();
    become_gateway_user(given.at(0).get(), setup.uid, setup.gid);
    given.at(0).reset();
    channel.send(Done{});
    require_confinement(channel.expect<Started>(kForever).slot);
    Gateway gateway(std::move(setup), given.at(1).get(), given.at(2).get(), channel);
    restrict_system_calls();
    channel.send(gateway.ready());
    gateway.run();
  } catch (const std::exception& error) {
    channel.send_failure(error);
  }
  return 1;
}

}  // namespace cordon
