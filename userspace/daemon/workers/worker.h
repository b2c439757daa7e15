#pragma once

#include <set>

#include "base/process.h"
#include "kernel/checked_table.h"
#include "protocol/channel.h"

namespace cordon {

// Opens a program beside this one, once, and gives a path to that very file, even if it is replaced later.
std::string pinned_program(const std::string& name);

class NoAnswer : public Error {
  using Error::Error;
};

// For requests that can be repeated. A worker may have been killed just then, and its next start is fresh.
auto with_second_try(const auto& ask) try { return ask(); } catch (const NoAnswer&) {
  return ask();
}

// One process of cordon-worker. It starts when it is first asked, and again if it has ended. Not thread-safe.
class Worker {
 public:
  explicit Worker(Role role) : role_(role) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  // Throws its refusal, or NoAnswer.
  template <typename Reply>
  Reply ask(const Message& request, std::span<const int> descriptors = {}, Timeout patience = kPatience) {
    Message reply = exchange(request, descriptors, patience);
    if (auto* wanted = std::get_if<Reply>(&reply)) return std::move(*wanted);
    stop();
    throw Error("a worker gave an unexpected answer");
  }
  void receive_into(std::span<std::byte> bytes);
  // What both sides know of, as long as this process lives.
  struct Memory {
    std::set<uint64_t> keys;                       // of what it has been sent to keep
    size_t bytes = 0;                              // of all that
    std::shared_ptr<const CheckedTemplate> table;  // the last that it sent
  };
  // Starts it if need be.
  Memory& memory();
  void stop();

 private:
  static constexpr std::chrono::seconds kPatience{180};

  Message exchange(const Message& request, std::span<const int> descriptors, Timeout patience);
  void start_if_ended();

  const Role role_;
  std::optional<Process> process_;
  std::optional<Channel> channel_;
  Memory memory_;
};

}  // namespace cordon
