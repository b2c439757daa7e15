#pragma once

#include "gateway/dns/name_service.h"
#include "gateway/tls/tls_contexts.h"

namespace cordon {

// An allowed host that does not answer. It is no violation, so it is not reported.
struct Unreachable {
  std::string cause;
};

// Follows the cause for which a certificate was not accepted.
inline constexpr const char* kHowToTrust =
    ". To trust a private authority, name its certificate in SSL_CERT_FILE when you start Cordon.";

// Opens the gateway's own connections for one client.
struct Connector {
  Gatekeeper& gatekeeper;
  NameService& names;
  std::optional<TlsClient>& tls;  // if the launcher has given roots
  cordon_endpoint client;

  // With `for_plain_http`, an HTTP proxy is asked for no tunnel. Throws Refused or Unreachable.
  [[nodiscard]] Task<StreamPtr> connect(Route route, bool for_plain_http = false) const;
  // The one that is sent this route's plain requests whole. Nothing if they go to the host, or through a
  // tunnel.
  [[nodiscard]] std::optional<Proxy> plain_http_proxy(const Route& route) const;
};

// Its name, or else its address.
std::string host_of(const Route& route);
Unreachable unreachable(const Route& route, std::string_view cause);

}  // namespace cordon
