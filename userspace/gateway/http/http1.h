#pragma once

#include "gateway/http/http_message.h"
#include "gateway/http/http_stream.h"
#include "policy/model/proxy.h"

namespace cordon {

// For one request to a server, or whole to an HTTP `proxy`. `keep` gets the connection back if it can take
// another.
HttpStreamPtr http1_request(StreamPtr server, std::optional<Proxy> proxy,
                            std::function<void(StreamPtr)> keep);

// Answers a request whose head has been read. True if the connection can take another, which never holds for
// `is_last`.
Task<bool> answer_http1(StreamPtr client, std::shared_ptr<HttpRequest> request, RequestHandler handler,
                        bool is_last);

}  // namespace cordon
