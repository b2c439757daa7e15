#pragma once

#include <functional>
#include <thread>

#include "cli/bridge/bridge_request.h"
#include "cli/bridge/bridge_socket.h"
#include "cli/bridge/own_terminal.h"
#include "events/summary.h"
#include "launch/run.h"
#include "protocol/event_queue.h"

namespace cordon {

// Serves a package while one command runs: it passes events and questions out, and takes signals, answers and
// rules in. The command ends when the package goes.
class Bridge {
 public:
  explicit Bridge(BridgeSocket& socket);
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;
  ~Bridge() { stop(); }

  [[nodiscard]] const BridgeRequest& request() const { return request_; }
  // Keeps the command from the caller's terminal, unless that is one of its streams.
  void separate_terminal();
  [[nodiscard]] bool has_own_terminal() const { return terminal_.has_value(); }

  // Of a run that reports here.
  RunOptions options_for(std::vector<std::string> command);
  // For a command that has joined a sandbox.
  void start(const Process& command, const std::string& sandbox, const std::string& name);
  // Gives the status.
  int conclude(const Exited& exited);

  // These two are called in the bridge's thread. An event that the first turns down is not passed on.
  std::function<bool(const Event&)> is_wanted = [](const Event& /*event*/) { return true; };
  std::function<void(const std::string& sandbox, const std::string& settings)> on_settings;

 private:
  void serve();
  void stop();
  void pass_events();
  void answer(const std::string& question, const AnswerRequest& given) const;
  void carry_out(const nlohmann::json& message);

  BridgeSocket& socket_;
  const BridgeRequest request_;
  std::optional<OwnTerminal> terminal_;
  std::vector<std::string> warnings_;
  std::string sandbox_;
  std::optional<Process> command_;
  EventQueue events_{16 << 20};
  Summary summary_;
  EventFd ended_;
  bool has_timed_out_ = false;
  std::thread server_;
};

// For the package's classes of errors.
enum class FailureKind { kOther, kPolicy, kUnavailable, kNotFound };
nlohmann::ordered_json failure_json(const std::exception& error, FailureKind kind = FailureKind::kOther);

}  // namespace cordon
