#include "cli/bridge/bridge_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/process.h"
#include "events/json_writer.h"

namespace cordon {
namespace {

constexpr const char* kRequestVariable = "CORDON_BRIDGE";

// The parser's own words would quote the line, which may hold a secret.
nlohmann::json message_in(std::string_view line) {
  nlohmann::json message = nlohmann::json::parse(line, nullptr, false);
  if (!message.is_object()) throw Error("a rule, a name or a policy holds text that is not valid Unicode");
  return message;
}

// Once the package has gone, a sandbox could take the socket's name, and then answer our questions.
Fd connect_to_package(const nlohmann::json& owner) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t name_size =
      owner.at("socket").get<std::string>().copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  Fd connection(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address),
              offsetof(sockaddr_un, sun_path) + 1 + name_size) != 0 ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != owner.at("pid") ||
      std::to_string(Process::open(peer.pid).start_time()) != owner.at("started").get<std::string>())
    throw Error("the program that wrapped this command has ended, or does not answer", "Wrap it again.");
  return connection;
}

}  // namespace

BridgeSocket::BridgeSocket(const std::string& source) {
  if (source == "-") {
    const char* text = std::getenv(kRequestVariable);
    request_ = message_in(text != nullptr ? text : "");
    unsetenv(kRequestVariable);
    socket_ = connect_to_package(request_.at("owner"));
    // Only this user can read it, and it is current even while the package is blocked.
    const Process package = Process::open(request_["owner"].at("pid"));
    const nlohmann::json now = message_in(read_all(
        package.open_entry("fd/" + request_["owner"].at("state").dump()).get(), "the package's state"));
    send({{"hello", {{"key", now.at("key")}, {"wrapped", request_}}}});
    // The package will send the newer settings.
    if (now.at("revision") != request_.at("revision"))
      request_["settings"]["network"]["deniedDomains"].push_back("*");
    return;
  }
  socket_ = Fd(std::stoi(source));
  checked(fcntl(fd(), F_SETFD, FD_CLOEXEC), "find the package's socket");
}

void BridgeSocket::send(const nlohmann::ordered_json& message) {
  unsent_ += json_line(message);
  send_more();
}

void BridgeSocket::send_more() {
  const ssize_t count = ::send(fd(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (count >= 0 || errno != EAGAIN) unsent_.erase(0, count >= 0 ? count : unsent_.size());
}

void BridgeSocket::flush(Timeout patience) {
  while (has_unsent() && wait_for(fd(), POLLOUT, patience)) send_more();
}

void BridgeSocket::hang_up() const {
  shutdown(fd(), SHUT_WR);
  wait_for(fd(), POLLRDHUP, std::chrono::seconds(5));
}

std::optional<std::vector<nlohmann::json>> BridgeSocket::receive() {
  constexpr size_t kMostLineBytes = 16 << 20;
  std::array<char, 16384> bytes;
  const ssize_t count = recv(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN)) return std::nullopt;
  size_t end = unread_.size();
  unread_.append(bytes.data(), std::max<ssize_t>(count, 0));
  if (unread_.size() > kMostLineBytes) throw Error("a policy and its variables hold at most 16 MiB");
  std::vector<nlohmann::json> messages;
  for (; (end = unread_.find('\n', end)) != std::string::npos; unread_.erase(0, std::exchange(end, 0) + 1))
    messages.push_back(message_in(std::string_view(unread_).substr(0, end)));
  return messages;
}

nlohmann::json BridgeSocket::take_request() {
  // The package sends nothing more until the command has started.
  while (request_.is_null() && wait_for(fd(), POLLIN, kForever)) {
    std::optional<std::vector<nlohmann::json>> messages = receive();
    if (!messages) throw Error("the package has gone");
    if (!messages->empty()) request_ = std::move(messages->front());
  }
  return std::move(request_);
}

}  // namespace cordon
