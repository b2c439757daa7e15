// The part of Exchange that moves messages.
#include "gateway/inspect/exchange.h"

#include <fmt/core.h>

#include <gsl/util>

#include "base/text.h"
#include "gateway/http/http_message.h"
#include "gateway/secrets/answer_filter.h"

namespace cordon {
namespace {

constexpr size_t kMostOpenRequests = 2048;
constexpr size_t kMostOpenRefusals = 256;
constexpr size_t kMostInterimResponses = 16;
constexpr size_t kMostBufferedBytes = 96 << 20;  // of all requests together

unsigned status_for(cordon_reason reason) {
  constexpr unsigned kBadRequest = 400;
  constexpr unsigned kMisdirected = 421;
  constexpr unsigned kUnavailable = 503;
  switch (reason) {
    case CORDON_BAD_REQUEST:
      return kBadRequest;
    case CORDON_NAMES_DIFFER:
      return kMisdirected;
    case CORDON_OVER_LIMIT:
      return kUnavailable;
    case CORDON_BAD_CERTIFICATE:
    case CORDON_PROXY_FAILED:
      return kBadGateway;
    default:
      return kForbidden;
  }
}

// It runs beside the response, which may come early, or be what the client waits for before its body.
Task<> upload(HttpStreamPtr client, HttpStreamPtr server, std::optional<std::string> whole) {
  for (size_t sent = 0;;) {
    std::string piece;
    try {
      if (whole) piece = whole->substr(sent, kPieceBytes);
      if (!whole) piece = co_await client->read();
    } catch (const std::exception&) {
      // The server must not take a part for the whole.
      server->end();
      throw;
    }
    if (piece.empty()) break;
    sent += piece.size();
    co_await server->write(std::move(piece));
  }
  co_await server->finish({});
}

}  // namespace

Task<> relay(std::shared_ptr<Inspection> inspection, HttpStreamPtr client, HttpHead head) {
  Exchange exchange(std::move(inspection), std::move(client), std::move(head));
  co_await exchange.run();
}

Exchange::Exchange(std::shared_ptr<Inspection> inspection, HttpStreamPtr client, HttpHead head)
    : inspection_(std::move(inspection)),
      inspector_(inspection_->inspector),
      gatekeeper_(inspection_->connector.gatekeeper),
      client_(std::move(client)),
      head_(std::move(head)),
      request_{head_.method, inspection_->host, inspection_->target.endpoint.port,
               std::string(head_.path())} {
  inspector_.open_requests++;
}

Exchange::~Exchange() {
  inspector_.open_requests--;
  inspector_.buffered_bytes -= buffered_bytes_;
  client_->on_departure = nullptr;
  if (server_) server_->end();
}

Task<> Exchange::run() {
  unsigned status = kBadGateway;
  std::string text;
  try {
    try {
      if (inspector_.open_requests > kMostOpenRequests)
        throw Objection{CORDON_OVER_LIMIT, fmt::format("{} requests are open.", kMostOpenRequests)};
      co_await serve();
      co_return;
    } catch (const Objection& objection) {
      gatekeeper_.refuse(inspection_->connector.client, refusal_of(request_, {objection.reason}),
                         objection.detail);
    }
  } catch (const Refused& refused) {
    status = status_for(refused.refusal.ruling.reason);
    text = gatekeeper_.explain(refused);
  } catch (const Unreachable& failure) {
    text = failure.cause;
  } catch (const std::exception& error) {
    text =
        fmt::format("Cordon's gateway got no answer from {}: {}\n", request_.host, printable(error.what()));
  }
  // A client that does not read its refusals keeps each of them open.
  if (inspector_.open_requests > kMostOpenRequests + kMostOpenRefusals) co_return;
  if (!has_answered_ && !client_->has_departed) co_await answer(status, std::move(text));
}

Task<> Exchange::serve() {
  check_form();
  find_origin();
  co_await judge();
  // The policy, and so the proxy, may have changed during a question.
  find_origin();
  co_await authorize(head_);
  if (std::vector<const Credential*> logins = logins_refreshed_here(); !logins.empty()) {
    co_await refresh_login(std::move(logins));
    co_return;
  }
  if (has_secrets_ && !ask_for_plain_answer(head_)) {
    throw Objection{
        CORDON_WOULD_SHOW_SECRET,
        "A compressed gRPC call gets a compressed answer, which cannot be searched. Turn compression off."};
  }
  for (const auto& [credential, value] : used_) {
    if (credential->is_for_aws()) co_await sign_for_aws(*credential);
  }
  gatekeeper_.record(inspection_->connector.client, refusal_of(request_, {}));
  HttpHead response = co_await send_request();
  co_await pass_response(std::move(response));
}

Task<> Exchange::invite_body() {
  if (lower_case(head_.get("expect")) == "100-continue") {
    HttpHead go_on{.status = kContinue};
    co_await client_->send_head(std::move(go_on));
  }
  head_.erase("expect");
}

Task<> Exchange::buffer_body(size_t limit) {
  if (body_) co_return;
  const auto too_long = [limit] {
    return Objection{CORDON_OVER_LIMIT,
                     fmt::format("Its body must be read whole, and is over {} KiB.", limit >> 10)};
  };
  if (head_.length.value_or(0) > limit) throw too_long();
  co_await invite_body();
  std::string body;
  while (head_.has_body) {
    const std::string piece = co_await client_->read();
    if (piece.empty()) break;
    if (body.size() + piece.size() > limit) throw too_long();
    if (inspector_.buffered_bytes + piece.size() > kMostBufferedBytes)
      throw Objection{CORDON_OVER_LIMIT, "Too many large bodies are being read at once."};
    inspector_.buffered_bytes += piece.size();
    buffered_bytes_ += piece.size();
    body += piece;
  }
  if (head_.has_body) head_.length = body.size();
  body_ = std::move(body);
}

Task<HttpHead> Exchange::send_request() {
  for (bool may_repeat = !head_.has_body && has_word("GET HEAD OPTIONS", head_.method);; may_repeat = false) {
    const Origin::Opened opened = co_await origin_->open(head_.is_websocket);
    if (server_) server_->end();
    server_ = opened.stream;
    if (client_->has_departed) throw Error("the client has gone");
    client_->on_departure = [server = server_] { server->end(); };
    // Such a server may never send the interim response, and the client would wait for it.
    if (server_->is_http2()) co_await invite_body();
    try {
      co_await server_->send_head(head_);
      if (head_.has_body) {
        const SideTask uploading(inspection_->executor,
                                 upload(client_, server_, std::exchange(body_, std::nullopt)));
      }
      co_return co_await await_response();
    } catch (const std::exception&) {
      if (!may_repeat || !opened.is_reused || client_->has_departed) throw;
    }
  }
}

Task<HttpHead> Exchange::await_response() {
  for (size_t count = 0; count <= kMostInterimResponses; count++) {
    HttpHead response = co_await server_->read_response();
    scrub_fields(response.fields);
    if (is_exclusive_) remove_new_cookies(response);
    // It would point the client at QUIC, or at another host.
    response.erase("alt-svc");
    if (!response.is_interim()) co_return response;
    co_await client_->send_head(std::move(response));
  }
  throw Error("it sends interim responses without end");
}

// HTTP/2 has names in small letters only, so a value in a name would not be found.
void Exchange::scrub_fields(std::vector<Field>& fields) const {
  std::erase_if(fields, [this](const Field& field) {
    return std::ranges::any_of(needles_, [&field](const Needle& needle) {
      return field.name.size() >= needle.real.size() &&
             lower_case(field.name).find(lower_case(needle.real)) != std::string::npos;
    });
  });
  for (Field& field : fields) scrub(field.value, needles_);
}

Task<> Exchange::pass_response(HttpHead response) {
  if (response.status == kUnauthorized) {
    for (const auto& [credential, value] : used_) inspector_.keyring.note_rejection(*credential, value);
  }
  const std::unique_ptr<AnswerFilter> filter = AnswerFilter::make(response, needles_, keeps_coding_);
  if (!filter)
    throw Objection{CORDON_WOULD_SHOW_SECRET,
                    "The server has compressed its answer in a way that cannot be searched."};
  const bool has_body = response.has_body || response.is_websocket;
  const bool is_websocket = response.is_websocket;
  has_answered_ = true;
  co_await client_->send_head(std::move(response));
  if (is_websocket) {
    const SideTask uploading(inspection_->executor, upload(client_, server_, std::nullopt));
  }
  if (!has_body) co_return;
  for (;;) {
    std::string input = co_await server_->read();
    if (input.empty()) break;
    for (std::string piece = filter->pass(input); !piece.empty() || !input.empty();
         piece = filter->pass(input))
      co_await client_->write(std::move(piece));
  }
  co_await client_->write(filter->finish());
  scrub_fields(server_->trailers);
  co_await client_->finish(std::move(server_->trailers));
}

Task<> Exchange::answer(unsigned status, std::string text, std::string type) {
  has_answered_ = true;
  HttpHead response{.status = status, .length = text.size(), .has_body = head_.method != "HEAD"};
  response.add("server", "Cordon");
  response.add("content-type", type);
  response.add("x-content-type-options", "nosniff");
  const bool has_body = response.has_body;
  co_await client_->send_head(std::move(response));
  if (!has_body) co_return;
  co_await client_->write(std::move(text));
  co_await client_->finish({});
}

}  // namespace cordon
