#pragma once

#include "gateway/http/http_message.h"
#include "gateway/inspect/inspection.h"

namespace cordon {

// One connection that the kernel has sent to the gateway.
class Session {
 public:
  Session(Connector connector, Inspector& inspector, StreamPtr peer, Target target);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Task<> run();

 private:
  enum class Language { kUnknown, kHttp, kTls };

  Task<> serve_target();
  Task<> serve_proxy_client();
  Task<> serve_tls();
  Task<> serve_http(std::shared_ptr<HttpRequest> request, bool is_for_proxy);
  Task<> serve_unread(std::string name);
  Task<> serve_decrypted(std::string name, std::string host);
  [[nodiscard]] RequestHandler relay_to(std::string name, std::string host, bool is_tls) const;
  // Whether a client there must say which host it wants.
  [[nodiscard]] bool is_named_inside() const;

  // Nothing if the client has gone, or if `may_be_other` and these bytes are not HTTP.
  Task<std::shared_ptr<HttpRequest>> next_request(bool may_be_other);
  Target target_of(const Authority& authority);
  // With `for_plain_http`, an HTTP proxy is asked for no tunnel.
  Task<> connect(Route route, bool for_plain_http = false);
  void drop_server();
  [[noreturn]] void refuse(Progress progress) const;

  Connector connector_;
  Gatekeeper& gatekeeper_;
  Inspector& inspector_;
  StreamPtr peer_;
  cordon_endpoint client_;
  Target target_;
  StreamPtr server_;
  Language language_ = Language::kUnknown;
};

}  // namespace cordon
