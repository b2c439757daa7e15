#pragma once

#include <map>

#include "gateway/gatekeeper.h"
#include "gateway/net/stream.h"
// The header above must come first.
#include <boost/asio/ip/udp.hpp>

namespace cordon {

using asio::ip::udp;

// Answers the sandbox's DNS, and asks the machine's name servers about the names that it allows.
class NameService {
 public:
  static constexpr size_t kMaxOpenQuestions = 256;

  explicit NameService(Gatekeeper& gatekeeper) : gatekeeper_(gatekeeper) {}

  Task<> serve(udp::socket& socket);
  Task<> serve(StreamPtr peer, cordon_endpoint client);
  // Learns and admits a name's addresses, unasked.
  Task<> look_up(cordon_endpoint client, std::string name);

 private:
  // Empty if the bytes deserve no answer.
  Task<std::string> answer(cordon_endpoint client, std::string bytes);
  Task<> answer_datagram(udp::socket& socket, udp::endpoint sender, std::string bytes);
  Task<std::optional<DnsReply>> ask(cordon_endpoint client, std::string name, uint16_t type);

  Gatekeeper& gatekeeper_;
  size_t open_questions_ = 0;
  std::map<std::string, std::chrono::steady_clock::time_point> silent_until_;  // by server
};

}  // namespace cordon
