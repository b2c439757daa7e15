#include "launch/secrets/renewal_server.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/process.h"
#include "host/unprivileged.h"
#include "launch/job_control.h"
#include "launch/secrets/secret_origins.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

std::string receive_line(int socket, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::string line;
  std::array<char, 4096> buffer{};
  while (!line.ends_with('\n')) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    const ssize_t size =
        left > 0ms && wait_for(socket, POLLIN, left) ? recv(socket, buffer.data(), buffer.size(), 0) : 0;
    if (size <= 0 || line.size() > 2 * kMaxSecretFileBytes) throw Error("the gateway gave no answer");
    line.append(buffer.data(), size);
  }
  return line;
}

void send_line(int socket, const Renewal& renewal) {
  const std::string line = to_line(renewal) + "\n";
  send(socket, line.data(), line.size(), MSG_NOSIGNAL);
}

// The key decides. This only keeps other users from holding the server up.
bool may_be_gateway(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == (geteuid() != 0 ? geteuid() : kNobody);
}

}  // namespace

RenewalServer::RenewalServer(const IssuedSecrets& issued) : issued_(issued) {
  if (issued.vault.socket.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t size = offsetof(sockaddr_un, sun_path) + 1 +
                      issued.vault.socket.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  listener_ = Fd(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  checked(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), size), "name a socket");
  checked(listen(listener_.get(), SOMAXCONN), "listen for the gateway");
  stopped_.emplace();
}

void RenewalServer::start() {
  if (listener_) thread_ = std::thread([this] { serve(); });
}

void RenewalServer::stop() {
  if (!thread_.joinable() || !stopped_) return;
  stopped_->ring();
  thread_.join();
}

void RenewalServer::serve() const {
  std::array<pollfd, 2> watched = {{{listener_.get(), POLLIN, 0}, {stopped_.value().fd(), POLLIN, 0}}};
  while (wait_for(watched, kForever) && watched[1].revents == 0) {
    const Fd gateway(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (gateway && may_be_gateway(gateway.get())) converse(gateway.get());
  }
}

void RenewalServer::converse(int gateway) const try {
  const auto request = from_line<RenewalRequest>(receive_line(gateway, 10s));
  const std::string& key = issued_.vault.socket_key;
  unsigned difference = request.key.size() ^ key.size();
  for (size_t at = 0; at < std::min(key.size(), request.key.size()); at++)
    difference |= key[at] ^ request.key[at];
  if (difference != 0 || !issued_.sources.at(request.credential)) return;
  // Between spending a refresh token and storing the next, a stop would log the user out.
  std::unique_lock barrier(stop_barrier(), std::defer_lock);
  const auto redeem = [gateway, &barrier](const Renewal& grant) {
    if (!barrier) barrier.lock();
    send_line(gateway, grant);
    // The gateway may take this long to connect, to shake hands and to be answered.
    return receive_line(gateway, 100s);
  };
  send_line(gateway, issued_.sources[request.credential]->renew(request, redeem));
} catch (const Error& error) {
  send_line(gateway, {.problem = error.what()});
} catch (const std::exception&) {
  // A library's own words might quote a file.
  send_line(gateway, {.problem = "its file or its command's output has an unexpected form"});
}

}  // namespace cordon
