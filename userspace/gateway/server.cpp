#include "gateway/server.h"

#include <malloc.h>
#include <net/if.h>

#include <gsl/util>
#include <list>

#include "base/paths.h"
#include "gateway/session.h"
#include "gateway/system_calls.h"
#include "host/confinement.h"
#include "protocol/proxy_logins.h"
// The headers above must come first.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>

namespace cordon {
namespace {

constexpr size_t kMaxConnections = 2048;

// With the log-ins that came with it.
GatewaySetup completed(GatewaySetup setup, Channel& channel, Vault& vault) {
  std::vector<Rule> rules = setup.rules.unpack();
  for (const Fd& logins : channel.take_descriptors()) {
    const std::string text = restore_proxy_logins(rules, logins.get());
    if (!text.empty()) vault = from_line<Vault>(text);
    checked(dup3(logins.get(), kGatewayLogins, 0), "keep the proxy's log-in");
  }
  setup.rules = rules;
  return setup;
}

class Gateway {
 public:
  Gateway(const GatewaySetup& setup, const Vault& vault, Channel& channel)
      : gatekeeper_(setup, kLauncherRoot),
        inspector_(vault),
        launcher_(loop_, kLauncherPidfd),
        daemon_(loop_, dup(channel.fd())) {
    listen(if_nametoindex(CORDON_MIRROR_DEVICE) != 0 ? asio::ip::address_v4(CORDON_UNMIRRORED_GATEWAY)
                                                     : asio::ip::address_v4::loopback());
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
    if (address == asio::ip::address_v4(CORDON_UNMIRRORED_GATEWAY)) {
      // An answer to a client at 127.0.0.1 would otherwise leave for Windows.
      const uint32_t device = htonl(if_nametoindex("lo"));
      checked(setsockopt(socket.native_handle(), IPPROTO_IP, IP_UNICAST_IF, &device, sizeof(device)),
              "keep answers on loopback");
    }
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
    daemon_.async_wait(
        asio::posix::stream_descriptor::wait_read, [this, &channel](const boost::system::error_code&) {
          constexpr auto kTimeToSwitch = 60s;
          std::optional<Message> message = channel.receive(kTimeToSwitch);
          if (!message) return;  // It goes on without cordond.
          Vault vault;
          gatekeeper_.revise(completed(std::get<GatewaySetup>(std::move(*message)), channel, vault));
          if (!vault.authority.key.empty()) inspector_.keyring.renew(vault);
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
                          serve(std::move(socket), endpoint_at(from_asio(sender.address()), sender.port())));
    }
  }

  Task<> serve(tcp::socket socket, cordon_endpoint client) {
    std::optional<Target> target = Hooks::origin_of(socket.native_handle());
    const auto peer = std::make_shared<Stream>(std::move(socket));
    if (!target || connections_ == kMaxConnections) {
      gatekeeper_.report(client, {CORDON_OP_CONNECT, {CORDON_OVER_LIMIT}, target.value_or(Target{})});
      peer->abort();
      co_return;
    }
    connections_++;
    const auto done = gsl::finally([this] { connections_--; });
    peer->set_options();
    Session session({gatekeeper_, names_, inspector_.tls_client, client}, inspector_, peer,
                    std::move(*target));
    co_await session.run();
  }

  asio::io_context loop_{1};
  Gatekeeper gatekeeper_;
  NameService names_{gatekeeper_};
  Inspector inspector_;
  asio::posix::stream_descriptor launcher_;
  asio::posix::stream_descriptor daemon_;
  std::list<tcp::acceptor> acceptors_;
  std::list<udp::socket> datagram_sockets_;
  GatewayReady ready_;
  size_t connections_ = 0;
};

}  // namespace

void serve_sandbox(Channel& channel) {
  Vault vault;
  const GatewaySetup setup = completed(channel.expect<GatewaySetup>(kForever), channel, vault);
  require_confinement(channel.expect<Started>(kForever).slot);
  Gateway gateway(setup, vault, channel);
  vault = {};
  // Most gateways stay idle, and a node has hundreds.
  malloc_trim(0);
  restrict_gateway();
  channel.send(gateway.ready());
  gateway.run();
}

}  // namespace cordon
