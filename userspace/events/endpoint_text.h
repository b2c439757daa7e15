#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cordon {

// The parts of a network event's target, as views into it.
struct EndpointText {
  std::string_view protocol = "tcp";
  std::string_view host;  // a name, or an address without brackets
  std::optional<uint16_t> port;
};

// Undoes format_endpoint. It takes any bytes: what is no protocol or port stays in the host.
EndpointText split_endpoint(std::string_view target);

}  // namespace cordon
