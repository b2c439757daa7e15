#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "vocabulary.h"

namespace cordon {

inline constexpr int kEventVersion = 1;
inline constexpr std::string_view kLostOp = "lost";
inline constexpr std::string_view kLimitOp = "limit";
inline constexpr std::string_view kCallersLimit = "a limit of the caller's own cgroup";
inline constexpr std::string_view kOwnLayer = "run";
// These lead the names of an administrator's layers. No sandbox's name has a colon.
inline constexpr std::string_view kGuardrailPrefix = "guardrail:";
inline constexpr std::string_view kAttachmentPrefix = "attachment:";

// Notices tell of Cordon itself. They have no decision, `rule` holds their text, and their count is 0.
inline constexpr std::string_view kStartOp = "sandbox.start";
inline constexpr std::string_view kChangeOp = "policy.change";
inline constexpr std::string_view kEndOp = "sandbox.end";
inline constexpr std::string_view kJoinOp = "sandbox.exec";
// How a question ended. Its target is the question's id.
inline constexpr std::string_view kAnswerOp = "answer";
// These belong to no sandbox.
inline constexpr std::string_view kProblemOp = "policy.error";
inline constexpr std::string_view kReleaseOp = "policy.release";
inline constexpr std::string_view kGapOp = "gap";
inline constexpr std::string_view kHeartbeatOp = "heartbeat";
inline constexpr std::array kNoticeOps = {kStartOp,   kChangeOp,  kEndOp, kJoinOp,     kAnswerOp,
                                          kProblemOp, kReleaseOp, kGapOp, kHeartbeatOp};

// As an event's owner: every user may see it.
inline constexpr uint32_t kEveryone = UINT32_MAX;
// Only root and auditors may, and it is charged to none of them.
inline constexpr uint32_t kNoOwner = UINT32_MAX - 1;

inline constexpr std::array<std::string_view, CORDON_OP_COUNT> kOpNames = {
    "file.read",  "file.write", "file.create",  "file.remove",    "file.rename", "file.link",  "file.attr",
    "file.ioctl", "exec",       "net.connect",  "net.listen",     "net.resolve", "net.socket", "unix.connect",
    "signal",     "ptrace",     "process.read", "process.change", "ipc",         "mount",      "cgroup",
    "bpf",        "perf",       "namespace",    "http.request"};
static_assert(!kOpNames.back().empty());

inline constexpr std::array<std::string_view, 4> kDecisionNames = {"deny", "audit", "allow", "ask"};

// The ids of a sandbox's questions start with this.
inline std::string question_prefix(const std::string& sandbox_id) { return sandbox_id.substr(0, 6) + "-"; }

// What an engine says of a container. Without an id, there is none.
struct Container {
  std::string id;
  std::string name;
  std::string image;
  std::string pod;
  std::string pod_namespace;
  std::string policy;  // its name in containers.d; empty for a pod's pause container

  explicit operator bool() const { return !id.empty(); }
  bool operator==(const Container&) const = default;
  [[nodiscard]] size_t bytes() const {
    return id.size() + name.size() + image.size() + pod.size() + pod_namespace.size() + policy.size();
  }
};

struct Event {
  int64_t time_us = 0;
  std::string host;
  std::string sandbox;
  std::string sandbox_id;
  uint64_t seq = 0;
  cordon_decision decision = CORDON_DECISION_DENY;
  std::string op;
  std::string target;
  std::string destination;        // of a rename or link
  std::string name;               // of the host, for a connection
  std::vector<std::string> argv;  // or a request's method, or the lines that a rename would change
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
  std::string parent_exe;    // for a recorded exec
  std::string policy;        // a notice's SHA-256 of the policy
  uint64_t total = 0;        // at a sandbox's end, the sum of all its counts
  uint32_t owner = 0;        // the user who may see it
  bool is_attached = false;  // `sandbox` names an attachment
  bool is_confined = false;  // and the process is in a sandbox too
  bool is_proven = false;    // a heartbeat's finding
  bool is_flood = false;     // its sandbox has had so many that the store gives these up first
  std::string process_name;  // for a refused read; it only chooses the hint, and is not stored
  // Of a question: the flags and values that allowing it would add. Its `rule` spells them out.
  std::vector<std::string> grant;
  Container container;

  // About the memory that it takes.
  [[nodiscard]] size_t bytes() const;

  [[nodiscard]] bool is_notice() const { return std::ranges::find(kNoticeOps, op) != kNoticeOps.end(); }
  // As opposed to a notice, or a count of lost events.
  [[nodiscard]] bool has_decision() const { return op != kLostOp && !is_notice(); }
  [[nodiscard]] bool is_question() const { return has_decision() && decision == CORDON_DECISION_ASK; }
  [[nodiscard]] std::string question_id() const { return question_prefix(sandbox_id) + std::to_string(seq); }
  [[nodiscard]] bool is_administrators() const { return layer.find(':') != std::string::npos; }
  bool operator==(const Event&) const = default;

  [[nodiscard]] bool is(cordon_op kind) const { return op == kOpNames.at(kind); }
  [[nodiscard]] std::string method() const { return is(CORDON_OP_REQUEST) && !argv.empty() ? argv[0] : ""; }
  [[nodiscard]] const std::string& blamed() const { return blames_destination ? destination : target; }
};

// Stands for `count` events that were not delivered. It takes its sandbox from `like`.
Event lost_event(const Event& like, uint64_t count);

// Each ends with a NUL, but for a last one that was cut off.
std::vector<std::string> unpack_arguments(std::string_view packed);

// Cuts them down to about this size, and says whether that took anything away.
bool shorten_arguments(std::vector<std::string>& arguments, size_t bytes);

// One that only root and auditors may see.
Event notice(std::string_view op, std::string text);

// Tells every user that events may be missing.
Event gap_notice(std::string text);

std::string host_name();
int64_t now_us();
// "2026-01-02T03:04:05.678901Z"
std::string format_time(int64_t time_us);

}  // namespace cordon
