#pragma once

#include "gateway/connector.h"
#include "gateway/http/http2.h"
#include "gateway/tls/tls_contexts.h"

namespace cordon {

// A whole response.
struct Fetched {
  HttpHead head;
  std::string body;
};

// The connections to one server, on behalf of one connection of a client's.
class Origin : public std::enable_shared_from_this<Origin> {
 public:
  // With `tls`, the server must prove to be `host`.
  Origin(const asio::any_io_executor& executor, Connector connector, Route route, std::string host,
         TlsClient* tls);
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  ~Origin();

  [[nodiscard]] const Route& route() const { return route_; }

  struct Opened {
    HttpStreamPtr stream;
    bool is_reused = false;  // so the server may just have closed its connection
  };
  // Throws Refused, Unreachable or an Objection.
  Task<Opened> open(bool for_websocket);
  // For the gateway's own small requests.
  Task<Fetched> fetch(HttpHead request, std::string body);

 private:
  HttpStreamPtr reuse();
  HttpStreamPtr http1_on(StreamPtr server);
  Task<StreamPtr> connect(bool offers_http2);

  Connector connector_;
  Route route_;
  std::string host_;
  TlsClient* tls_;
  std::optional<Proxy> plain_proxy_;
  std::vector<std::shared_ptr<Http2Connection>> shared_;
  std::vector<StreamPtr> idle_;
  bool may_share_ = true;
  bool is_connecting_ = false;
  Bell connected_;
};

}  // namespace cordon
