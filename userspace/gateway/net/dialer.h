#pragma once

#include "gateway/http/http_message.h"
#include "gateway/net/stream.h"
#include "policy/model/proxy.h"

namespace cordon {

// Connects to the first address that answers. Each gets a quarter of a second before the next is tried too.
Task<StreamPtr> dial(std::vector<Address> addresses, uint16_t port);

// An abstract name starts with a NUL.
StreamPtr dial_unix(const asio::any_io_executor& executor, std::string_view name);

// A stream whose bytes pass through `encrypted`, and which can itself be spliced or given TLS.
StreamPtr plain_end_of(StreamPtr encrypted);

// Makes a connection to the proxy lead to `host`: a name, or an address as a URL has it.
Task<> ask_proxy(Stream& peer, const Proxy& proxy, std::string host, uint16_t port);

// The value of Proxy-Authorization, or nothing.
std::string basic_login(const Proxy& proxy);

// Reads until the head is whole or known to be wrong. kMore means that the stream ended.
Task<Progress> read_head(Stream& peer, HttpReader& reader);

}  // namespace cordon
