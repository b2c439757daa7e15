// The part of Exchange that applies the rules.
#include <fmt/core.h>
#include <sys/random.h>

#include <algorithm>
#include <gsl/util>

#include "base/text.h"
#include "gateway/http/graphql.h"
#include "gateway/http/http_message.h"
#include "gateway/inspect/exchange.h"

namespace cordon {
namespace {

// A body on a read is taken for a write, as some servers do, and so are a WebSocket's messages.
std::vector<std::string> other_methods_of(const HttpHead& head) {
  std::vector<std::string> methods;
  for (const Field& field : head.fields) {
    if (has_word("x-http-method-override x-http-method x-method-override x-method", field.key()))
      methods.push_back(field.value);
  }
  if (head.is_websocket || (head.has_body && head.length != 0 && has_word("GET HEAD", head.method)))
    methods.emplace_back("POST");
  return methods;
}

}  // namespace

Refusal Exchange::refusal_of(const WebRequest& request, Ruling ruling) const {
  return {.op = CORDON_OP_REQUEST,
          .ruling = ruling,
          .target = {inspection_->target.endpoint, request.host},
          .request = fmt::format("{} {}", request.method, request.target())};
}

void Exchange::check_form() {
  const std::optional<Authority> named = Authority::parse(head_.authority);
  if (!named || named->name != inspection_->given_name ||
      named->port.value_or(request_.port) != request_.port) {
    throw Objection{CORDON_NAMES_DIFFER,
                    fmt::format("The connection is to {}:{}.", inspection_->given_name, request_.port)};
  }
  const std::optional<RequestPath> path = RequestPath::parse(request_.raw_path);
  const bool has_odd_byte =
      std::ranges::any_of(head_.target, [](unsigned char byte) { return byte <= ' ' || byte == '#'; });
  if (!path || has_odd_byte || upper_case(head_.method) == "CONNECT") {
    throw Objection{
        CORDON_BAD_REQUEST,
        "Servers differ over dot segments, backslashes, control characters, bad or doubled escapes, a "
        "; before a slash, and two slashes at the start."};
  }
  request_.path = *path;
  // Some servers would go by these in place of what was judged.
  for (const char* key : {"x-forwarded-host", "x-host", "x-original-url", "x-rewrite-url", "forwarded",
                          "x-forwarded-prefix", "x-original-uri", "x-http-host-override"})
    head_.erase(key);
}

void Exchange::find_origin() {
  Inspection& connection = *inspection_;
  if (!connection.origin || connection.revision != gatekeeper_.revision()) {
    Route route = gatekeeper_.route(connection.connector.client, connection.target, connection.given_name);
    connection.origin =
        std::make_shared<Origin>(connection.executor, connection.connector, std::move(route), connection.host,
                                 connection.is_tls ? &inspector_.tls_client.value() : nullptr);
    connection.revision = gatekeeper_.revision();
  }
  origin_ = connection.origin;
}

Ruling Exchange::ruling_on(const WebRequest& request) const {
  return gatekeeper_.ruling_on(request, inspection_->target.endpoint);
}

Task<> Exchange::judge() {
  std::vector<WebRequest> readings = readings_of_request(request_, head_.query(), other_methods_of(head_));
  if (readings.size() > kMostReadings) throw Objection{CORDON_BAD_REQUEST, "It names too many methods."};
  const bool could_echo_login =
      !gatekeeper_.request_rules().secrets_of(request_.host, request_.port).empty() ||
      (!inspection_->is_tls && origin_->route().by_proxy);
  for (const WebRequest& reading : readings) {
    if (could_echo_login && is_echo_method(reading.method))
      throw Objection{CORDON_WOULD_SHOW_SECRET, "The answer to TRACE is the request itself."};
    gatekeeper_.ask_guardrails(inspection_->connector.client, reading, refusal_of(reading, {}));
  }
  for (WebRequest& reading : readings) co_await judge_reading(std::move(reading));
}

Task<> Exchange::judge_reading(WebRequest reading) {
  Ruling ruling = ruling_on(reading);
  if (ruling.reason == CORDON_NO_GRANT && reading.method == head_.method) {
    std::vector<std::string> conditions = gatekeeper_.request_rules().graphql_conditions(reading);
    if (!conditions.empty()) reading.graphql = co_await graphql_condition_met(std::move(conditions));
    ruling = ruling_on(reading);
  }
  if (ruling.reason == CORDON_NO_GRANT && !gatekeeper_.lets_through(ruling)) {
    const bool is_allowed = co_await await_answer(reading);
    if (is_allowed) co_return;
    ruling = ruling_on(reading);
  }
  if (ruling.allows()) co_return;
  const cordon_endpoint& client = inspection_->connector.client;
  if (!gatekeeper_.lets_through(ruling)) gatekeeper_.refuse(client, refusal_of(reading, ruling));
  gatekeeper_.report(client, refusal_of(reading, ruling));
}

Task<std::string> Exchange::graphql_condition_met(std::vector<std::string> conditions) {
  constexpr size_t kLongestBody = 1 << 20;
  // A server may let the query take the body's place.
  if (!head_.query().empty() || !head_.get("content-encoding").empty()) co_return "";
  co_await buffer_body(kLongestBody);
  std::optional<GraphqlRequest> read = GraphqlRequest::parse(body_.value());
  if (!read) co_return "";
  head_.set("content-type", "application/json; charset=utf-8");
  head_.length = read->body.size();
  body_ = std::move(read->body);
  for (const std::string& condition : conditions) {
    if (read->repository_id.empty() != (condition == kGraphqlQuery)) continue;
    if (read->repository_id.empty()) co_return condition;
    // The mutation names its repository by an id, which only the server can tell.
    HttpHead question = head_;
    co_await authorize(question);
    const Fetched fetched = co_await origin_->fetch(
        std::move(question), repository_id_query(condition.substr(kGraphqlPullRequest.size())));
    if (repository_id_in(fetched.body) == read->repository_id) co_return condition;
  }
  co_return "";
}

Task<bool> Exchange::await_answer(WebRequest reading) {
  auto& held = inspector_.held;
  uint32_t place = 0;
  while (place < held.size() && held[place]) place++;
  if (place == held.size()) co_return false;
  held[place] = true;
  const auto release = gsl::finally([&held, place] { held[place] = false; });
  uint64_t fingerprint = 0;
  checked(getrandom(&fingerprint, sizeof(fingerprint), 0), "get random bytes");
  asio::steady_timer timer(inspection_->executor);
  // cordond gives up after two minutes, and this is for when it has died.
  const auto deadline = std::chrono::steady_clock::now() + 150s;
  while (!client_->has_departed && std::chrono::steady_clock::now() < deadline) {
    const Ruling ruling = ruling_on(reading);
    if (ruling.reason != CORDON_NO_GRANT) co_return ruling.allows();
    const Hooks::Held state = gatekeeper_.hooks().hold(inspection_->connector.client,
                                                       refusal_of(reading, ruling), fingerprint | 1, place);
    if (state != Hooks::Held::kWaiting) co_return state == Hooks::Held::kAllowedOnce;
    co_await sleep_on(timer, 25ms);
  }
  co_return false;
}

}  // namespace cordon
