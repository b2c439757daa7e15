#include "events/event.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <chrono>

namespace cordon {

std::string_view describe_reason(cordon_reason reason) {
  static constexpr std::array<std::string_view, CORDON_REASON_COUNT> kTexts = {
      "allowed",
      "a protected name that is the sandbox's own",
      "no rule allows it",
      "denied",
      "in a scratch folder, and not the sandbox's own",
      "a protected name",
      "a device needs a rule that starts with /dev",
      "the new name would give other access than the old",
      "a link would make a read-only file writable",
      "only the gateway may go there, and it is not running in this network",
      "the client gave no host name, by HTTP or TLS",
      "a name does not admit this machine's own, link-local or multicast addresses",
      "QUIC is not checked, so clients must fall back to TCP",
      "Cordon's own files are never writable",
      "no policy may change the kernel's controls or the host's devices",
      "it belongs to something outside the sandbox",
      "no policy can allow it",
      "its filesystem is not in the mount table of the run",
      "its path could not be worked out",
      "the request is malformed, or could be read in two ways",
      "it is past a limit of the gateway",
      "the proxy refused it, or cannot be reached",
      "it could lead to the proxy itself, or show its log-in",
      "a nested sandbox goes only to the address that it chose",
      "a limit of the caller's own cgroup",
  };
  static_assert(!kTexts.back().empty());
  return kTexts.at(reason);
}

Event lost_event(const Event& like, uint64_t count) {
  return {.time_us = now_us(),
          .host = like.host,
          .sandbox = like.sandbox,
          .sandbox_id = like.sandbox_id,
          .seq = like.seq,
          .op = std::string(kLostOp),
          .count = count};
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return static_cast<const char*>(names.nodename);
}

int64_t now_us() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::string format_time(int64_t time_us) {
  constexpr int64_t kMillion = 1'000'000;
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(time_us / kMillion), time_us % kMillion);
}

}  // namespace cordon
