#include "gateway/connector.h"

#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/text.h"
#include "gateway/net/dialer.h"
// The header above must come first.
#include <boost/asio/this_coro.hpp>

namespace cordon {
namespace {

// The path is the launcher's, whose /tmp may not be ours.
StreamPtr dial_path(const asio::any_io_executor& executor, const std::string& path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
  const Fd place(static_cast<int>(syscall(SYS_openat2, +kLauncherRoot, path.c_str(), &how, sizeof(how))));
  return dial_unix(executor, fmt::format("/proc/self/fd/{}", checked(place.get(), "find", path)));
}

Task<StreamPtr> enter_tls(StreamPtr proxy, std::optional<TlsClient>& tls, std::string name) {
  if (!tls) throw Error("a sandbox can use an https proxy only if it started with one");
  try {
    const Deadline deadline(*proxy, kPatience);
    co_await proxy->start_tls(tls->reach(name, false));
  } catch (const TlsFailure& failure) {
    throw Error(
        fmt::format("TLS failed: {}{}", failure.what(), failure.blames_certificate ? kHowToTrust : ""));
  }
  co_return plain_end_of(std::move(proxy));
}

}  // namespace

std::string host_of(const Route& route) {
  return route.name.empty() ? format_address(address_of(route.endpoint)) : route.name;
}

Unreachable unreachable(const Route& route, std::string_view cause) {
  return {fmt::format("Cordon's gateway allows {}:{}, and cannot reach it: {}\n", host_of(route),
                      route.endpoint.port, printable(cause))};
}

std::optional<Proxy> Connector::plain_http_proxy(const Route& route) const {
  if (!route.by_proxy) return std::nullopt;
  if (!gatekeeper.rules().socket_proxy_for(route.name).empty()) return Proxy{};
  const Proxy& proxy = gatekeeper.rules().proxies().back().proxy;
  return proxy.speaks_socks ? std::nullopt : std::optional(proxy);
}

Task<StreamPtr> Connector::connect(Route route, bool for_plain_http) const {
  const uint16_t port = route.endpoint.port;
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  try {
    if (route.by_proxy) {
      const std::string socket = gatekeeper.rules().socket_proxy_for(route.name);
      const auto& proxies = gatekeeper.rules().proxies();
      // A copy, since the policy may change while this waits.
      NetworkRules::Upstream upstream;
      StreamPtr server;
      if (socket.empty()) {
        upstream = proxies.at(for_plain_http ? proxies.size() - 1 : 0);
        server = co_await dial(upstream.addresses, upstream.proxy.port);
        if (upstream.proxy.speaks_tls) server = co_await enter_tls(server, tls, upstream.proxy.host);
      } else {
        server = dial_path(executor, socket);
      }
      if (!for_plain_http || upstream.proxy.speaks_socks)
        co_await ask_proxy(*server, upstream.proxy, host_of(route), port);
      co_return server;
    }
    // An allowed name is no pass to another's address, where a stranger may have claimed that name.
    if (!route.name.empty() &&
        std::ranges::count(gatekeeper.addresses_of(route.name), address_of(route.endpoint)) == 0) {
      co_await names.look_up(client, route.name);
    }
    co_return co_await dial(gatekeeper.usable_addresses(client, route), port);
  } catch (const std::exception& error) {
    if (route.by_proxy) {
      gatekeeper.refuse(client, {CORDON_OP_CONNECT, {CORDON_PROXY_FAILED}, {route.endpoint, route.name}},
                        fmt::format("About the proxy: {}", error.what()));
    }
    throw unreachable(route, error.what());
  }
}

}  // namespace cordon
