#include "gateway/inspect/origin.h"

#include <fmt/core.h>

#include <gsl/util>

#include "gateway/http/http1.h"
#include "gateway/secrets/answer_filter.h"
#include "gateway/secrets/credential_fields.h"
// The headers above must come first.
#include <boost/asio/this_coro.hpp>

namespace cordon {

Origin::Origin(const asio::any_io_executor& executor, Connector connector, Route route, std::string host,
               TlsClient* tls)
    : connector_(connector),
      route_(std::move(route)),
      host_(std::move(host)),
      tls_(tls),
      plain_proxy_(tls == nullptr ? connector_.plain_http_proxy(route_) : std::nullopt),
      may_share_(tls != nullptr),
      connected_(executor) {}

Origin::~Origin() {
  for (const auto& connection : shared_) connection->close_when_idle();
}

HttpStreamPtr Origin::http1_on(StreamPtr server) {
  return http1_request(std::move(server), plain_proxy_, [origin = weak_from_this()](StreamPtr kept) {
    constexpr size_t kMostIdle = 8;
    const auto self = origin.lock();
    if (self && self->idle_.size() < kMostIdle) self->idle_.push_back(std::move(kept));
  });
}

HttpStreamPtr Origin::reuse() {
  std::erase_if(shared_, [](const auto& connection) { return !connection->takes_requests(); });
  for (const auto& connection : shared_) {
    if (connection->has_room()) return connection->new_request();
  }
  while (!idle_.empty()) {
    StreamPtr server = std::move(idle_.back());
    idle_.pop_back();
    if (server->unread.empty() && server->is_quiet()) return http1_on(std::move(server));
  }
  return nullptr;
}

Task<StreamPtr> Origin::connect(bool offers_http2) {
  StreamPtr server = co_await connector_.connect(route_, plain_proxy_.has_value());
  if (tls_ == nullptr) co_return server;
  try {
    const Deadline deadline(*server, kPatience);
    co_await server->start_tls(tls_->reach(host_, offers_http2));
  } catch (const TlsFailure& failure) {
    if (!failure.blames_certificate) throw unreachable(route_, fmt::format("TLS failed: {}", failure.what()));
    throw Objection{CORDON_BAD_CERTIFICATE, fmt::format("OpenSSL says: {}{}", failure.what(), kHowToTrust)};
  } catch (const std::exception&) {
    throw unreachable(route_, "it did not finish the TLS handshake");
  }
  co_return server;
}

Task<Origin::Opened> Origin::open(bool for_websocket) {
  if (for_websocket) {
    // GCC 12 miscompiles a co_await within an aggregate's braces.
    StreamPtr own = co_await connect(false);
    co_return Opened{http1_on(std::move(own))};
  }
  // Requests that come together would each open a connection, where one can carry them all.
  HttpStreamPtr stream = reuse();
  while (!stream && is_connecting_) {
    co_await connected_.wait();
    stream = reuse();
  }
  if (stream) co_return Opened{std::move(stream), true};
  // If this one fails, those that wait try side by side.
  const bool leads = is_connecting_ = std::exchange(may_share_, false);
  const auto done = gsl::finally([this, leads] {
    if (leads) is_connecting_ = false;
    connected_.ring();
  });
  StreamPtr server = co_await connect(true);
  if (!server->speaks_http2()) co_return Opened{http1_on(std::move(server))};
  may_share_ = true;
  const auto connection = shared_.emplace_back(std::make_shared<Http2Connection>(server, nullptr));
  const SideTask running(server->get_executor(), Http2Connection::run(connection));
  co_return Opened{connection->new_request()};
}

Task<Fetched> Origin::fetch(HttpHead request, std::string body) {
  constexpr size_t kMostBytes = 1 << 20;
  ask_for_plain_answer(request);
  for (const char* key : {"expect", "content-encoding"}) request.erase(key);
  request.length = body.size();
  request.has_body = true;
  request.is_websocket = false;
  const Opened opened = co_await open(false);
  const HttpStreamPtr& server = opened.stream;
  const auto end = gsl::finally([&server] { server->end(); });
  asio::steady_timer deadline(co_await asio::this_coro::executor, kPatience);
  deadline.async_wait([server](const boost::system::error_code& /*failure*/) { server->end(); });
  try {
    co_await server->send_head(std::move(request));
    co_await server->write(std::move(body));
    co_await server->finish({});
    Fetched fetched;
    while (fetched.head.status < kOk) fetched.head = co_await server->read_response();
    for (;;) {
      const std::string piece = co_await server->read();
      if (piece.empty()) co_return fetched;
      if (fetched.body.size() + piece.size() > kMostBytes) throw Error("its answer is too long");
      fetched.body += piece;
    }
  } catch (const std::exception& error) {
    throw unreachable(route_, error.what());
  }
}

}  // namespace cordon
