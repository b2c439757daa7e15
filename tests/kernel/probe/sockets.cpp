// An address is two words: tcp, udp, mptcp, unix or unixgram, and HOST:PORT, a path or @NAME.
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "probe.h"

namespace {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof(sockaddr_storage);
  int type = SOCK_STREAM;
  int protocol = 0;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

Address parse(const Arguments& arguments) {
  const std::string& kind = arguments.at(0);
  const std::string& text = arguments.at(1);
  Address address{.type = kind == "udp" || kind == "unixgram" ? SOCK_DGRAM : SOCK_STREAM,
                  .protocol = kind == "mptcp" ? IPPROTO_MPTCP : 0};
  if (kind.starts_with("unix")) {
    auto* local = reinterpret_cast<sockaddr_un*>(&address.storage);
    local->sun_family = AF_UNIX;
    address.size = offsetof(sockaddr_un, sun_path) + text.copy(local->sun_path, sizeof(local->sun_path) - 1);
    if (text.starts_with('@')) local->sun_path[0] = '\0';
    return address;
  }
  const size_t colon = text.rfind(':');
  const uint16_t port = htons(std::stoi(text.substr(colon + 1)));
  if (text.starts_with('[')) {
    auto* six = reinterpret_cast<sockaddr_in6*>(&address.storage);
    *six = {.sin6_family = AF_INET6, .sin6_port = port};
    must(inet_pton(AF_INET6, text.substr(1, colon - 2).c_str(), &six->sin6_addr) - 1);
  } else {
    auto* four = reinterpret_cast<sockaddr_in*>(&address.storage);
    *four = {.sin_family = AF_INET, .sin_port = port};
    must(inet_pton(AF_INET, text.substr(0, colon).c_str(), &four->sin_addr) - 1);
  }
  return address;
}

// With DEVICE in the environment, the socket is bound to that interface.
void bind_to_device(int fd) {
  if (const char* device = std::getenv("DEVICE"))
    must(setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, std::strlen(device)));
}

int make_socket(const Address& address) {
  const int fd = must(socket(address.storage.ss_family, address.type, address.protocol));
  bind_to_device(fd);
  return fd;
}

int make_client(const Address& address) {
  const int fd = make_socket(address);
  const timeval patience{.tv_sec = 3};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    must(setsockopt(fd, SOL_SOCKET, option, &patience, sizeof(patience)));
  // A datagram's sender needs a name to be answered.
  const sockaddr unnamed{.sa_family = AF_UNIX};
  if (address.storage.ss_family == AF_UNIX) must(bind(fd, &unnamed, sizeof(sa_family_t)));
  return fd;
}

void print_answer(int fd) {
  std::array<char, 64> buffer{};
  must(recv(fd, buffer.data(), buffer.size() - 1, 0));
  std::puts(buffer.data());
}

void talk_through(int fd, Address address) {
  must(connect(fd, address.get(), address.size));
  must(send(fd, "hi", 2, 0));
  print_answer(fd);
}

void send_unconnected(Address address, int flags) {
  const int fd = make_client(address);
  must(sendto(fd, "hi", 2, flags, address.get(), address.size));
  print_answer(fd);
}

// Returns once it listens, and prints the id of the process that stays. That answers "secret" to everyone,
// and adds a line to the file `hits` first.
void serve(const Arguments& arguments) {
  Address address = parse(arguments);
  const int fd = make_socket(address);
  const int on = 1;
  must(setsockopt(fd, SOL_SOCKET, arguments.size() > 2 ? SO_REUSEPORT : SO_REUSEADDR, &on, sizeof(on)));
  must(bind(fd, address.get(), address.size));
  if (address.type == SOCK_STREAM) must(listen(fd, 16));
  if (const pid_t child = must(fork())) return static_cast<void>(std::printf("%d\n", child));
  for (const int stream : {0, 1, 2}) dup2(open("/dev/null", O_RDWR), stream);
  for (;;) {
    Address peer;
    std::array<char, 64> buffer{};
    const int client = address.type == SOCK_STREAM ? must(accept(fd, nullptr, nullptr)) : dup(fd);
    recvfrom(client, buffer.data(), buffer.size(), 0, peer.get(), &peer.size);
    const int hits = open("hits", O_WRONLY | O_APPEND | O_CREAT, 0666);
    dprintf(hits, "hit\n");
    close(hits);
    sendto(client, "secret", 6, MSG_NOSIGNAL, address.type == SOCK_STREAM ? nullptr : peer.get(),
           address.type == SOCK_STREAM ? 0 : peer.size);
    close(client);
  }
}

// Runs the remaining words with an unconnected socket as descriptor 9.
void pass_socket(const Arguments& arguments) {
  must(dup2(make_client(parse(arguments)), 9));
  std::vector<char*> command;
  for (size_t index = 2; index < arguments.size(); index++)
    command.push_back(const_cast<char*>(arguments[index].c_str()));
  command.push_back(nullptr);
  must(execvp(command[0], command.data()));
}

// The kernel reads the destination 0.0.0.0 as the socket's own address.
void talk_from(const Arguments& arguments) {
  Address source = parse({arguments.at(0), arguments.at(2)});
  const int fd = make_client(source);
  must(bind(fd, source.get(), source.size));
  talk_through(fd, parse(arguments));
}

void talk_with_ip_options(const Arguments& arguments) {
  const Address address = parse(arguments);
  const int fd = make_client(address);
  const std::array<char, 4> no_operations = {1, 1, 1, 1};
  must(setsockopt(fd, IPPROTO_IP, IP_OPTIONS, no_operations.data(), no_operations.size()));
  talk_through(fd, address);
}

// Sends one echo request, and waits for no answer.
void ping(const Arguments& arguments) {
  Address address = parse({"udp", arguments.at(0) + ":0"});
  address.protocol = IPPROTO_ICMP;
  const std::array<char, 16> request = {8};
  must(sendto(make_socket(address), request.data(), request.size(), 0, address.get(), address.size));
}

// Joins the multicast group on the interface `near`, and lists that interface's groups.
void join_group(const Arguments& arguments) {
  Address address = parse(arguments);
  const bool is_ipv4 = address.storage.ss_family == AF_INET;
  const group_req request{if_nametoindex("near"), address.storage};
  must(setsockopt(make_socket(address), is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6, MCAST_JOIN_GROUP, &request,
                  sizeof(request)));
  must(std::system("ip maddress show dev near"));
}

}  // namespace

Actions socket_actions() {
  return {
      {"serve", serve},
      {"join", join_group},
      {"ping", ping},
      {"pass-socket", pass_socket},
      {"talk-from", talk_from},
      {"talk-with-options", talk_with_ip_options},
      {"talk", [](const Arguments& a) { talk_through(make_client(parse(a)), parse(a)); }},
      {"talk-through-9", [](const Arguments& a) { talk_through(9, parse(a)); }},
      {"sendto", [](const Arguments& a) { send_unconnected(parse(a), 0); }},
      {"fastopen", [](const Arguments& a) { send_unconnected(parse(a), MSG_FASTOPEN); }},
      {"socket",
       [](const Arguments& a) { must(socket(std::stoi(a.at(0)), std::stoi(a.at(1)), std::stoi(a.at(2)))); }},
  };
}
