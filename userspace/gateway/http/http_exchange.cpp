#include "gateway/http/http_exchange.h"

#include <gsl/util>

#include "gateway/net/dialer.h"

namespace cordon {
namespace {

struct Upload {
  bool is_sent = false;
  bool is_answered = false;
};

// False if the body is cut short or malformed.
Task<bool> pass_body(Stream& from, Stream& to, HttpReader& message) {
  if (!message.is_chunked()) {
    const bool is_whole = co_await from.splice_to(to, message.length().value_or(UINT64_MAX));
    co_return is_whole || !message.length();
  }
  for (;;) {
    std::string passed;
    const Progress progress = message.read_chunks(from.unread, passed);
    co_await to.write(std::move(passed));
    if (progress != Progress::kMore) co_return progress == Progress::kDone;
    const bool has_more = co_await from.fill();
    if (!has_more) co_return false;
  }
}

// It runs beside the response, which may come early, or be what the client waits for before its body.
Task<> pass_request(StreamPtr client, StreamPtr server, std::shared_ptr<HttpRequest> request,
                    std::shared_ptr<Upload> upload) {
  const auto end = gsl::finally([&] {
    if (!upload->is_sent) server->end_writing();
  });
  upload->is_sent = co_await pass_body(*client, *server, *request);
  if (!upload->is_sent || upload->is_answered || !client->unread.empty()) co_return;
  // The server must hear of a half-close while it is still working on its response.
  co_await client->await_input(use_awaitable);
  if (!upload->is_answered && !client->has_input()) server->end_writing();
}

// Passes interim responses on. Nothing if the server gives no sound one.
Task<std::unique_ptr<HttpResponse>> final_response(Stream& client, Stream& server,
                                                   const HttpRequest& request) {
  for (;;) {
    auto response = std::make_unique<HttpResponse>(request.is_head());
    const Progress progress = co_await read_head(server, *response);
    if (progress == Progress::kMore && server.unread.empty()) throw Error("the server hung up");
    if (progress != Progress::kDone) co_return nullptr;
    if (response->status() == kSwitchingProtocols &&
        !(request.wants_websocket() && response->starts_websocket())) {
      co_return nullptr;
    }
    if (response->status() / 100 != 1 || response->starts_websocket()) co_return response;
    co_await client.write(response->head());
  }
}

}  // namespace

Task<Afterwards> exchange(StreamPtr client, StreamPtr server, std::shared_ptr<HttpRequest> request,
                          std::string head) {
  co_await server->write(std::move(head));
  const auto upload = std::make_shared<Upload>();
  SideTask uploading(client->get_executor(), pass_request(client, server, request, upload));
  const std::unique_ptr<HttpResponse> response = co_await final_response(*client, *server, *request);
  const bool is_websocket = response && response->starts_websocket();
  bool keeps_client = false;
  if (!response) {
    co_await client->write(
        own_response(kBadGateway, "Cordon's gateway cannot read the server's answer as HTTP/1.\n"));
  } else if (is_websocket) {
    co_await client->write(response->head());
  } else {
    keeps_client = request->keeps_alive() &&
                   (request->has_body() ? response->could_keep_alive() : response->keeps_alive());
    co_await client->write(response->head(keeps_client));
    const bool is_whole = co_await pass_body(*server, *client, *response);
    keeps_client = keeps_client && is_whole;
  }

  upload->is_answered = true;
  keeps_client = keeps_client && upload->is_sent;
  if (upload->is_sent) client->cancel_waits();
  if (!keeps_client && !is_websocket) client->end_writing();
  {
    const Deadline deadline(*client, 5s);
    co_await uploading.join();
  }
  if (is_websocket) co_await tunnel(client, server);
  if (!keeps_client) co_return Afterwards::kBothEnded;
  co_return request->has_body() || !server->unread.empty() ? Afterwards::kClientOpen : Afterwards::kBothOpen;
}

}  // namespace cordon
