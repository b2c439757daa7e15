#include "gateway/session.h"

#include <fmt/core.h>

#include <algorithm>

#include "address.h"
#include "base/text.h"
#include "gateway/http/http1.h"
#include "gateway/http/http_exchange.h"
#include "gateway/net/dialer.h"
#include "gateway/tls/client_hello.h"
#include "policy/model/host_name.h"

namespace cordon {
namespace {

constexpr const char* kConnected = "HTTP/1.1 200 Connection established\r\n\r\n";

// When a server closes an idle connection, its client must see that as it would unconfined.
std::shared_ptr<bool> pass_on_hang_up(const StreamPtr& server, const StreamPtr& client) {
  auto is_idle = std::make_shared<bool>();
  server->await_input(
      [server, client, idle = std::weak_ptr(is_idle)](const boost::system::error_code& failure) {
        if (failure || idle.expired()) return;
        server->close();
        if (client->unread.empty()) client->close();
      });
  return is_idle;
}

}  // namespace

Session::Session(Connector connector, Inspector& inspector, StreamPtr peer, Target target)
    : connector_(connector),
      gatekeeper_(connector.gatekeeper),
      inspector_(inspector),
      peer_(std::move(peer)),
      client_(connector.client),
      target_(std::move(target)) {}

// Closing also ends the side tasks that still hold them.
Session::~Session() {
  peer_->close();
  drop_server();
}

void Session::drop_server() {
  if (server_) std::exchange(server_, nullptr)->close();
}

Task<> Session::run() {
  std::string farewell;
  try {
    if (gatekeeper_.is_proxy(target_.endpoint)) {
      co_await serve_proxy_client();
    } else if (target_.endpoint.port == CORDON_DNS_PORT) {
      co_await connector_.names.serve(peer_, client_);
    } else {
      co_await serve_target();
    }
    drop_server();
    if (language_ == Language::kHttp && !peer_->has_ended()) co_await peer_->say_goodbye(farewell);
    co_return;
  } catch (const Refused& refused) {
    const unsigned status = refused.refusal.ruling.reason == CORDON_PROXY_FAILED ? kBadGateway : kForbidden;
    farewell = language_ == Language::kTls ? std::string(kTlsDenied)
                                           : own_response(status, gatekeeper_.explain(refused));
  } catch (const Unreachable& failure) {
    farewell =
        language_ == Language::kTls ? std::string(kTlsFailed) : own_response(kBadGateway, failure.cause);
  } catch (const std::exception&) {
    language_ = Language::kUnknown;
  }
  drop_server();
  if (language_ == Language::kUnknown) {
    peer_->abort();
  } else {
    co_await peer_->say_goodbye(farewell);
  }
}

void Session::refuse(Progress progress) const {
  const Ruling ruling{progress == Progress::kTooLarge ? CORDON_OVER_LIMIT : CORDON_BAD_REQUEST};
  gatekeeper_.refuse(client_, {CORDON_OP_CONNECT, ruling, target_});
}

Task<> Session::connect(Route route, bool for_plain_http) {
  drop_server();
  server_ = co_await connector_.connect(std::move(route), for_plain_http);
}

bool Session::is_named_inside() const {
  const uint16_t port = target_.endpoint.port;
  return std::ranges::count(kWebPorts, port) != 0 || gatekeeper_.rules().reads_port(port) ||
         gatekeeper_.reads(target_.name, port);
}

RequestHandler Session::relay_to(std::string name, std::string host, bool is_tls) const {
  const auto inspection = std::make_shared<Inspection>(Inspection{
      peer_->get_executor(), inspector_, connector_, target_, std::move(name), std::move(host), is_tls});
  return [inspection](HttpStreamPtr client, HttpHead head) {
    return relay(inspection, std::move(client), std::move(head));
  };
}

Task<> Session::serve_decrypted(std::string name, std::string host) {
  // A host that is not allowed is refused as any other is. Auditing tells of it with the first request.
  if (!gatekeeper_.lets_through({CORDON_NO_GRANT})) gatekeeper_.route(client_, target_, name);
  language_ = Language::kUnknown;
  try {
    const Deadline deadline(*peer_, kPatience);
    co_await peer_->start_tls(inspector_.tls.value().pose_as(name));
  } catch (const TlsFailure& failure) {
    const Ruling ruling{failure.blames_certificate ? CORDON_GATEWAY_DISTRUSTED : CORDON_BAD_REQUEST};
    gatekeeper_.refuse(client_, {CORDON_OP_CONNECT, ruling, {target_.endpoint, host}});
  }
  const RequestHandler handler = relay_to(std::move(name), std::move(host), true);
  if (peer_->speaks_http2()) {
    co_await Http2Connection::run(std::make_shared<Http2Connection>(peer_, handler));
    co_return;
  }
  for (bool goes_on = true; goes_on;) {
    std::shared_ptr<HttpRequest> request = co_await next_request(false);
    if (!request) co_return;
    goes_on = co_await answer_http1(peer_, std::move(request), handler, false);
  }
}

Task<> Session::serve_unread(std::string name) {
  // What is neither TLS nor HTTP cannot be shown to keep to rules about requests.
  if (name.empty()) static_cast<void>(gatekeeper_.host_to_read(client_, target_, "", false, false));
  Route route = gatekeeper_.route(client_, target_, std::move(name));
  co_await connect(std::move(route));
  language_ = Language::kUnknown;
  co_await tunnel(peer_, server_);
}

Task<> Session::serve_target() {
  if (!is_named_inside()) {
    co_await serve_unread(target_.name);
    co_return;
  }
  if (peer_->unread.empty()) {
    const Deadline deadline(*peer_, kPatience);
    const bool has_spoken = co_await peer_->fill();
    if (!has_spoken) co_return;
  }
  if (peer_->unread[0] == kTlsHandshake) {
    co_await serve_tls();
    co_return;
  }
  std::shared_ptr<HttpRequest> request = co_await next_request(true);
  if (request) {
    co_await serve_http(std::move(request), false);
  } else if (!peer_->unread.empty()) {
    co_await serve_unread(std::string());
  }
}

Task<> Session::serve_tls() {
  language_ = Language::kTls;
  std::string name;
  {
    const Deadline deadline(*peer_, kPatience);
    HelloReader hello;
    while (hello.read(peer_->unread) == Progress::kMore) {
      const bool has_more = co_await peer_->fill();
      if (!has_more) co_return;
    }
    if (hello.read(peer_->unread) != Progress::kDone) refuse(hello.read(peer_->unread));
    name = normal_name(hello.server_name()).value_or("");
  }
  std::optional<std::string> host =
      gatekeeper_.host_to_read(client_, target_, name, inspector_.tls.has_value(), true);
  if (host) {
    co_await serve_decrypted(std::move(name), std::move(*host));
  } else {
    co_await serve_unread(std::move(name));
  }
}

Task<std::shared_ptr<HttpRequest>> Session::next_request(bool may_be_other) {
  language_ = Language::kHttp;
  if (peer_->unread.empty()) {
    const Deadline deadline(*peer_, kIdleTime);
    std::shared_ptr<bool> is_idle;
    if (server_) is_idle = pass_on_hang_up(server_, peer_);
    const bool has_more = co_await peer_->fill();
    if (server_ && server_->is_open()) server_->cancel_waits();
    if (!has_more) co_return nullptr;
  }
  const Deadline deadline(*peer_, kPatience);
  auto request = std::make_shared<HttpRequest>();
  const Progress progress = co_await read_head(*peer_, *request);
  if (progress == Progress::kDone) co_return request;
  const bool looks_like_http = peer_->unread.find(" HTTP/1.") != std::string::npos;
  if (progress == Progress::kTooLarge ||
      (progress == Progress::kMalformed && (!may_be_other || looks_like_http))) {
    refuse(progress);
  }
  co_return nullptr;
}

Target Session::target_of(const Authority& authority) {
  const uint16_t port = authority.port.value_or(kWebPorts[0]);
  if (authority.name.empty() && !authority.address) refuse(Progress::kMalformed);
  Address address = authority.address.value_or(Address{});
  cordon_resolve_unspecified(address.data());
  Target target = authority.name.empty() ? Target{endpoint_at(address, port)}
                                         : gatekeeper_.target_named(authority.name, port);
  target.is_nested = target_.is_nested;
  target.is_asked_of_proxy = true;
  return target;
}

Task<> Session::serve_http(std::shared_ptr<HttpRequest> request, bool is_for_proxy) {
  std::string reached;
  while (request) {
    if (request->is_connect()) refuse(Progress::kMalformed);
    const Authority& authority = request->authority();
    if (is_for_proxy) target_ = target_of(authority);
    Target named = target_;
    // A front end may route by the port in Host.
    named.endpoint.port = authority.port.value_or(named.endpoint.port);
    std::optional<std::string> host =
        gatekeeper_.host_to_read(client_, target_, authority.name, false, false);
    if (!host) host = gatekeeper_.host_to_read(client_, named, authority.name, false, false);
    if (host) {
      drop_server();
      const RequestHandler handler = relay_to(authority.name, std::move(*host), false);
      co_await answer_http1(peer_, request, handler, true);
      co_return;
    }
    const Route route = gatekeeper_.route(client_, target_, authority.name, authority.port);
    const std::string origin = fmt::format("http://{}:{}", host_of(route), route.endpoint.port);
    const bool is_plain = !request->wants_websocket();
    // A proxy that answers TRACE sends the request back, with the log-in that the gateway has added.
    if (route.by_proxy && request->asks_for_echo())
      gatekeeper_.refuse(client_, {CORDON_OP_CONNECT, {CORDON_PROXY_ITSELF}, {route.endpoint, route.name}});
    const std::optional<Proxy> proxy = is_plain ? connector_.plain_http_proxy(route) : std::nullopt;
    std::string head = proxy ? request->head(origin, basic_login(*proxy)) : request->head();
    // Under another policy the way there may be another.
    const std::string way = fmt::format("{} {}", gatekeeper_.revision(), origin);
    // A request with a body gets a connection of its own, so that no server can mistake where it ends.
    if (!server_ || !server_->is_open() || way != reached || request->has_body() || !is_plain) {
      co_await connect(route, is_plain);
    }
    reached = is_plain ? way : "";
    const Afterwards afterwards = co_await exchange(peer_, server_, request, std::move(head));
    if (afterwards == Afterwards::kBothEnded) co_return;
    if (afterwards == Afterwards::kClientOpen) drop_server();
    request = co_await next_request(false);
  }
}

// A program with a proxy in its own settings gets what it would have got by connecting to the host.
Task<> Session::serve_proxy_client() {
  std::shared_ptr<HttpRequest> request = co_await next_request(false);
  if (!request || !request->is_connect()) {
    co_await serve_http(std::move(request), true);
    co_return;
  }
  target_ = target_of(request->authority());
  Route route = gatekeeper_.route(client_, target_, target_.name);
  const bool is_checked_inside = is_named_inside();
  if (!is_checked_inside) co_await connect(std::move(route));
  co_await peer_->write(kConnected);
  language_ = Language::kUnknown;
  if (is_checked_inside) {
    co_await serve_target();
  } else {
    co_await tunnel(peer_, server_);
  }
}

}  // namespace cordon
