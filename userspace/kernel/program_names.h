// A program's name says when it is attached.
#pragma once

#include <string_view>

namespace cordon {

inline bool is_hook_on_demand(std::string_view name) {
  return name.starts_with("on_demand_") || name.starts_with("truncation_");
}
inline bool is_for_gateways(std::string_view name) { return name.starts_with("gateway_"); }
inline bool is_for_attachments(std::string_view name) { return name.starts_with("attached_"); }

inline bool serves_every_sandbox(std::string_view name) {
  return !is_hook_on_demand(name) && !is_for_gateways(name) && !is_for_attachments(name);
}

}  // namespace cordon
