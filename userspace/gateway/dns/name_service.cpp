#include "gateway/dns/name_service.h"

#include <gsl/util>

#include <sys/random.h>

#include <boost/asio/this_coro.hpp>

namespace cordon {
namespace {

// The C library waits five seconds, in which a second server should get its turn.
constexpr auto kTimeForServer = 3s;
// So that two dead servers still leave time for a third.
constexpr auto kTimeForSilentServer = 1s;
constexpr auto kTimeToRememberSilence = 30s;
constexpr size_t kMaxDatagramBytes = 4096;

std::string with_length(const std::string& bytes) {
  return std::string{static_cast<char>(bytes.size() >> 8), static_cast<char>(bytes.size())} + bytes;
}

Task<std::string> take_message(Stream& peer) {
  const std::string length = co_await peer.take(2);
  co_return co_await peer.take(static_cast<unsigned char>(length[0]) << 8 |
                               static_cast<unsigned char>(length[1]));
}

// Each question has a socket, and so a port, of its own, which makes a forged reply harder.
Task<DnsReply> ask_by_udp(udp::endpoint server, const DnsQuestion& question, std::chrono::seconds time) {
  udp::socket socket(co_await asio::this_coro::executor);
  const Deadline deadline(socket, time);
  socket.connect(server);
  socket.send(asio::buffer(question.encode()));
  std::string bytes(kMaxDatagramBytes, '\0');
  for (;;) {
    const size_t size = co_await socket.async_receive(asio::buffer(bytes), use_awaitable);
    if (auto reply = DnsReply::parse(std::string_view(bytes).substr(0, size), question))
      co_return std::move(*reply);
  }
}

Task<DnsReply> ask_by_tcp(tcp::endpoint server, const DnsQuestion& question, std::chrono::seconds time) {
  Stream peer(tcp::socket(co_await asio::this_coro::executor));
  const Deadline deadline(peer, time);
  co_await peer.connect(server, use_awaitable);
  co_await peer.write(with_length(question.encode()));
  const std::string bytes = co_await take_message(peer);
  co_return DnsReply::parse(bytes, question).value();
}

// Nothing if it is silent or cannot be reached.
Task<std::optional<DnsReply>> ask_server(std::string server, const DnsQuestion& question, bool by_tcp,
                                         std::chrono::seconds time) {
  try {
    const asio::ip::address address = asio::ip::make_address(server);
    DnsReply reply;
    if (!by_tcp) reply = co_await ask_by_udp(udp::endpoint(address, CORDON_DNS_PORT), question, time);
    if (by_tcp || reply.is_truncated)
      reply = co_await ask_by_tcp(tcp::endpoint(address, CORDON_DNS_PORT), question, time);
    co_return reply;
  } catch (const std::exception&) {
    co_return std::nullopt;  // The next server may do better.
  }
}

}  // namespace

Task<std::optional<DnsReply>> NameService::ask(cordon_endpoint client, std::string name, uint16_t type) {
  if (open_questions_ == kMaxOpenQuestions) {
    gatekeeper_.report(client, {CORDON_OP_RESOLVE, {CORDON_OVER_LIMIT}, {.name = name}});
    co_return std::nullopt;
  }
  open_questions_++;
  const auto done = gsl::finally([this] { open_questions_--; });
  DnsQuestion question{std::move(name), type};
  checked(getrandom(&question.id, sizeof(question.id), 0), "get random bytes");
  gatekeeper_.follow_files();
  const std::vector<std::string> servers = gatekeeper_.name_servers();
  std::erase_if(silent_until_,
                [](const auto& entry) { return entry.second < std::chrono::steady_clock::now(); });
  // Always in their order, as the C library asks: on a VPN only the first may know the company's names.
  for (const std::string& server : servers) {
    const std::chrono::seconds time = silent_until_.contains(server) ? kTimeForSilentServer : kTimeForServer;
    std::optional<DnsReply> reply =
        co_await ask_server(server, question, client.protocol == CORDON_TCP, time);
    if (!reply) {
      silent_until_.emplace(server, std::chrono::steady_clock::now() + kTimeToRememberSilence);
      continue;
    }
    silent_until_.erase(server);
    if (!reply->is_failure) co_return reply;
  }
  co_return std::nullopt;
}

Task<std::string> NameService::answer(cordon_endpoint client, std::string bytes) {
  const std::optional<DnsQuery> query = DnsQuery::parse(bytes, client.protocol == CORDON_TCP);
  if (!query) {
    gatekeeper_.report(client, {CORDON_OP_RESOLVE, {CORDON_BAD_REQUEST}});
    co_return "";
  }
  if (std::optional<std::string> own = gatekeeper_.answer(client, *query)) co_return std::move(*own);
  const std::optional<DnsReply> reply = co_await ask(client, query->name(), query->type());
  if (!reply) co_return query->answer(DnsCode::kServerFailure);
  if (!gatekeeper_.accept(client, query->name(), *reply)) co_return query->answer(DnsCode::kNoSuchName);
  co_return query->answer(*reply);
}

Task<> NameService::look_up(cordon_endpoint client, std::string name) {
  static constexpr std::array kTypes = {kTypeA, kTypeAaaa};
  for (const uint16_t type : kTypes) {
    const std::optional<DnsReply> reply = co_await ask(client, name, type);
    if (reply && !gatekeeper_.accept(client, name, *reply)) co_return;
  }
}

Task<> NameService::answer_datagram(udp::socket& socket, udp::endpoint sender, std::string bytes) {
  const cordon_endpoint client = endpoint_at(from_asio(sender.address()), sender.port(), CORDON_UDP);
  const std::string reply = co_await answer(client, std::move(bytes));
  if (!reply.empty()) co_await socket.async_send_to(asio::buffer(reply), sender, use_awaitable);
}

Task<> NameService::serve(udp::socket& socket) {
  // One byte more, so that a longer datagram is seen to be too long.
  std::string bytes(kMaxDatagramBytes + 1, '\0');
  for (;;) {
    udp::endpoint sender;
    const size_t size = co_await socket.async_receive_from(asio::buffer(bytes), sender, use_awaitable);
    const SideTask task(socket.get_executor(), answer_datagram(socket, sender, bytes.substr(0, size)));
  }
}

Task<> NameService::serve(StreamPtr peer, cordon_endpoint client) {
  for (;;) {
    const Deadline deadline(*peer, kPatience);
    std::string bytes = co_await take_message(*peer);
    const std::string reply = co_await answer(client, std::move(bytes));
    if (reply.empty()) co_return;
    co_await peer->write(with_length(reply));
  }
}

}  // namespace cordon
