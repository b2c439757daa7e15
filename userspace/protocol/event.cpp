#include "protocol/event.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <chrono>

namespace cordon {

size_t Event::bytes() const {
  size_t bytes = sizeof(*this) + target.size() + destination.size() + name.size() + exe.size() +
                 parent_exe.size() + rule.size() + process_name.size() + container.bytes();
  for (const auto* words : {&argv, &grant}) {
    for (const std::string& word : *words) bytes += sizeof(std::string) + word.size();
  }
  return bytes;
}

Event lost_event(const Event& like, uint64_t count) {
  return {.time_us = now_us(),
          .host = like.host,
          .sandbox = like.sandbox,
          .sandbox_id = like.sandbox_id,
          .seq = like.seq,
          .op = std::string(kLostOp),
          .count = count,
          .owner = like.owner,
          .is_attached = like.is_attached,
          .is_flood = like.is_flood,
          .container = like.container};
}

std::vector<std::string> unpack_arguments(std::string_view packed) {
  std::vector<std::string> arguments;
  while (!packed.empty()) {
    const size_t size = arguments.emplace_back(packed.substr(0, packed.find('\0'))).size();
    packed.remove_prefix(std::min(size + 1, packed.size()));
  }
  return arguments;
}

bool shorten_arguments(std::vector<std::string>& arguments, size_t bytes) {
  for (auto argument = arguments.begin(); argument != arguments.end(); bytes -= (argument++)->size() + 1) {
    if (argument->size() < bytes) continue;
    *argument = argument->substr(0, bytes) + "...";
    arguments.erase(argument + 1, arguments.end());
    arguments.shrink_to_fit();
    return true;
  }
  return false;
}

Event notice(std::string_view op, std::string text) {
  return {
      .time_us = now_us(), .host = host_name(), .op = std::string(op), .rule = std::move(text), .count = 0};
}

Event gap_notice(std::string text) {
  Event gap = notice(kGapOp, std::move(text));
  gap.owner = kEveryone;
  return gap;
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
