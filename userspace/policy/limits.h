#pragma once

#include <optional>

#include "policy/model.h"

namespace cordon {

inline constexpr uint64_t kCpuPeriodUs = 100'000;

// A size or a time, as a limit of that kind is written. Nothing for a wrong one.
std::optional<uint64_t> parse_amount(RuleKind kind, std::string_view text);

// A limit's value: bytes, tasks, microseconds of CPU in each period, or milliseconds. Nothing for "none".
// Throws for a wrong one.
std::optional<uint64_t> parse_limit(const Rule& rule);

// The limit of this kind that is in force.
std::optional<uint64_t> limit_of(const Policy& policy, RuleKind kind);

// Whether it has a limit that takes a cgroup controller.
bool needs_controllers(const Policy& policy);

}  // namespace cordon
