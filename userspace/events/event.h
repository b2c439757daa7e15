#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "layout.h"

namespace cordon {

inline constexpr int kEventVersion = 1;
inline constexpr std::string_view kLostOp = "lost";
inline constexpr std::string_view kLimitOp = "limit";
inline constexpr std::string_view kOwnLayer = "run";

inline constexpr std::array<std::string_view, CORDON_OP_COUNT> kOpNames = {
    "file.read",  "file.write",   "file.create", "file.remove", "file.rename",  "file.link",
    "file.attr",  "file.ioctl",   "exec",        "net.connect", "net.listen",   "net.resolve",
    "net.socket", "unix.connect", "signal",      "ptrace",      "process.read", "process.change",
    "ipc",        "mount",        "cgroup",      "bpf",         "perf",         "namespace"};
static_assert(!kOpNames.back().empty());

inline constexpr std::array<std::string_view, 3> kDecisionNames = {"deny", "audit", "allow"};

// What stands in an event's `rule` when no written rule decided.
std::string_view describe_reason(cordon_reason reason);

struct Event {
  int64_t time_us = 0;
  std::string host;
  std::string sandbox;
  std::string sandbox_id;
  uint64_t seq = 0;
  cordon_decision decision = CORDON_DECISION_DENY;
  std::string op;
  std::string target;
  std::string destination;  // of a rename or link
  std::string name;         // of the host, for a connection
  std::vector<std::string> argv;
  std::string layer;
  std::string rule;
  cordon_reason reason = CORDON_ALLOWED;
  bool blames_destination = false;
  uint32_t pid = 0;  // 0 when a packet caused it
  uint32_t ppid = 0;
  uint32_t uid = 0;
  std::string exe;
  uint64_t count = 1;
  bool quiet = false;
  bool truncated = false;

  [[nodiscard]] bool is(cordon_op kind) const { return op == kOpNames.at(kind); }
  [[nodiscard]] const std::string& blamed() const { return blames_destination ? destination : target; }
};

// Stands for `count` events that were not delivered. It takes its sandbox from `like`.
Event lost_event(const Event& like, uint64_t count);

std::string host_name();
int64_t now_us();
// "2026-01-02T03:04:05.678901Z"
std::string format_time(int64_t time_us);

}  // namespace cordon
