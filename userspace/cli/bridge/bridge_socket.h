#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/io.h"

namespace cordon {

// Lines of JSON to and from a package. Sending never waits.
class BridgeSocket {
 public:
  // `source` is a descriptor's number, on which the request comes. With "-", the request is in a variable,
  // and names the socket.
  explicit BridgeSocket(const std::string& source);

  nlohmann::json take_request();
  [[nodiscard]] int fd() const { return socket_.get(); }

  void send(const nlohmann::ordered_json& message);
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  void send_more();
  // Gives up if the package reads nothing for that long.
  void flush(Timeout patience);
  // Waits for the package to do so too. If one of its writes failed, it would drop what it has yet to read.
  void hang_up() const;

  // Those that are whole by now. Nothing once the package has gone.
  std::optional<std::vector<nlohmann::json>> receive();

 private:
  Fd socket_;
  nlohmann::json request_;
  std::string unsent_;
  std::string unread_;
};

}  // namespace cordon
