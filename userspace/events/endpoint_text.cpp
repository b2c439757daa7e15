#include "events/endpoint_text.h"

#include <charconv>

namespace cordon {

EndpointText split_endpoint(std::string_view target) {
  EndpointText parts;
  if (target.starts_with("udp://") || target.starts_with("icmp://")) {
    parts.protocol = target.substr(0, target.find(':'));
    target.remove_prefix(target.find(':') + 3);
  }
  if (const size_t colon = target.rfind(':'); colon != std::string_view::npos) {
    uint16_t port = 0;
    const auto [end, error] = std::from_chars(target.begin() + colon + 1, target.end(), port);
    if (error == std::errc() && end == target.end()) {
      parts.port = port;
      target = target.substr(0, colon);
    }
  }
  const bool has_brackets = target.starts_with('[') && target.ends_with(']');
  parts.host = has_brackets ? target.substr(1, target.size() - 2) : target;
  return parts;
}

}  // namespace cordon
