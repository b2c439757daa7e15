#pragma once

#include <string>
#include <string_view>

#include "policy/model/addresses.h"

namespace cordon {

inline constexpr uint16_t kHttpPort = 80;
inline constexpr uint16_t kHttpsPort = 443;

// The host of an HTTP rule or a secret: HOST[:PORT].
struct WebHost {
  std::string name;  // a glob
  Ports ports{CORDON_TCP, kHttpsPort, kHttpsPort};
  bool has_port = false;

  // A rule that only takes access away may have `*` anywhere in the name. Throws for a wrong one.
  static WebHost parse(std::string_view text, bool restricts = false);
  // That of a rule for which diverts_host() holds.
  static WebHost of(const Rule& rule);

  [[nodiscard]] bool covers(const std::string& host, uint16_t port) const;
  // Or a denial could be passed by with plain HTTP.
  [[nodiscard]] bool restricts(const std::string& host, uint16_t port) const {
    return covers(host, !has_port && port == kHttpPort ? kHttpsPort : port);
  }
};

// The word of a rule's pattern that names its host.
std::string host_text_of(const Rule& rule);

}  // namespace cordon
