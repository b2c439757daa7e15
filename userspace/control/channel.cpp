#include "control/channel.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/paths.h"

namespace cordon {
namespace {

constexpr size_t kMaxDescriptors = 3;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(kMaxDescriptors * sizeof(int))> bytes{};
};

std::string framed(std::string bytes) {
  const auto length = static_cast<uint32_t>(bytes.size());
  bytes.insert(0, reinterpret_cast<const char*>(&length), sizeof(length));
  return bytes;
}

}  // namespace

sockaddr_un control_address() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(kControlSocket).copy(static_cast<char*>(address.sun_path), sizeof(address.sun_path) - 1);
  return address;
}

bool Channel::send_encoded(std::string bytes, std::span<const int> descriptors) {
  if (bytes.size() > kMaxMessageBytes || descriptors.size() > kMaxDescriptors) {
    throw Error("the policy is too large to send", "Cover many files with one folder or glob.");
  }
  bytes = framed(std::move(bytes));

  ControlBuffer control;
  iovec data{bytes.data(), bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  if (!descriptors.empty()) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    *rights = {CMSG_LEN(descriptors.size_bytes()), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  while (data.iov_len > 0) {
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd(), &header, MSG_NOSIGNAL));
    if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) return false;
    checked(sent, "write to the control socket");
    data = {static_cast<char*>(data.iov_base) + sent, data.iov_len - sent};
    header.msg_controllen = 0;
  }
  return true;
}

bool Channel::send_failure(const std::exception& error) {
  const auto* known = dynamic_cast<const Error*>(&error);
  return send(Failure{error.what(), known != nullptr ? known->mend() : ""});
}

// The buffer grows as bytes arrive, so that a claimed length costs no memory.
bool Channel::receive_bytes(std::string& bytes, size_t size, Deadline deadline) {
  constexpr size_t kChunk = 65536;
  while (bytes.size() < size) {
    if (deadline && !wait_for(fd(), POLLIN,
                              std::chrono::ceil<std::chrono::milliseconds>(
                                  *deadline - std::chrono::steady_clock::now()))) {
      throw Error("no whole message came on the control socket in time");
    }
    const size_t had = bytes.size();
    bytes.resize(std::min(size, had + kChunk));
    ControlBuffer control;
    iovec data{&bytes[had], bytes.size() - had};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.bytes.data(),
                  .msg_controllen = incoming_ == Descriptors::kAccept ? control.bytes.size() : 0};
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd(), &header, MSG_CMSG_CLOEXEC));
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return false;
    bytes.resize(had + checked(count, "read from the control socket"));
    for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
      if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
      std::vector<int> received((part->cmsg_len - CMSG_LEN(0)) / sizeof(int));
      std::memcpy(received.data(), CMSG_DATA(part), received.size() * sizeof(int));
      for (const int descriptor : received) descriptors_.emplace_back(descriptor);
    }
    if ((header.msg_flags & MSG_CTRUNC) != 0 || descriptors_.size() > kMaxDescriptors) {
      throw Error("too many descriptors came on the control socket");
    }
  }
  return true;
}

bool Channel::receive_exactly(const Message& message, std::chrono::milliseconds timeout) {
  const std::string expected = framed(encode(message));
  std::string bytes;
  return receive_bytes(bytes, expected.size(), std::chrono::steady_clock::now() + timeout) &&
         bytes == expected;
}

std::optional<Message> Channel::receive(Timeout timeout, const std::function<void(size_t)>& admit) {
  const Deadline deadline = timeout ? Deadline(std::chrono::steady_clock::now() + *timeout) : std::nullopt;
  descriptors_.clear();
  uint32_t length = 0;
  std::string bytes;
  if (!receive_bytes(bytes, sizeof(length), deadline)) return std::nullopt;
  std::memcpy(&length, bytes.data(), sizeof(length));
  if (length > kMaxMessageBytes) throw Error("the message is larger than 16 MiB");
  if (admit) admit(length);
  bytes.clear();
  if (!receive_bytes(bytes, length, deadline)) return std::nullopt;
  return decode(bytes);
}

}  // namespace cordon
