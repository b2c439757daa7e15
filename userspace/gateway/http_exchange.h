#pragma once

#include "gateway/peer.h"
#include "wire/http_message.h"

namespace cordon {

// Which connections can take another request.
enum class Afterwards { kBothOpen, kClientOpen, kBothEnded };

// Passes on one request, whose new head is given, and its response. After a WebSocket handshake it passes on
// all that follows.
Task<Afterwards> exchange(PeerPtr client, PeerPtr server, std::shared_ptr<HttpRequest> request,
                          std::string head);

}  // namespace cordon
