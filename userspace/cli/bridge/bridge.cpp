#include "cli/bridge/bridge.h"

#include <csignal>

#include "events/json_writer.h"
#include "launch/answering.h"
#include "launch/change.h"
#include "launch/terminal_guard.h"

namespace cordon {

using namespace std::chrono_literals;

nlohmann::ordered_json failure_json(const std::exception& error, FailureKind kind) {
  constexpr std::array kNames = {"other", "policy", "unavailable", "not_found"};
  const auto* known = dynamic_cast<const Error*>(&error);
  return {{"kind", kNames.at(static_cast<size_t>(kind))},
          {"message", error.what()},
          {"hint", known != nullptr ? known->hint() : ""}};
}

Bridge::Bridge(BridgeSocket& socket)
    : socket_(socket), request_(BridgeRequest::parse(socket.take_request())) {}

void Bridge::separate_terminal() {
  // Through /dev/tty, it could read what is typed for the caller, or forge the caller's questions.
  if (!request_.terminal && terminal_among_streams() != 0) return;
  if (!request_.is_for_srt()) {
    checked(setsid(), "start a session");
  } else if (const Fd shared(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
             shared && getsid(0) != getpid()) {
    // srt's callers end a command by its process group, so it must stay in that.
    checked(ioctl(shared.get(), TIOCNOTTY), "leave the terminal");
  }
  if (request_.terminal) terminal_.emplace(*request_.terminal);
}

RunOptions Bridge::options_for(std::vector<std::string> command) {
  return {.command = std::move(command),
          .name = request_.name,
          .audit = request_.audit,
          .quiet = true,
          .variables = request_.variables,
          .has_own_terminal = has_own_terminal(),
          .asks = request_.asks,
          .on_warning = [this](const std::string& warning) { warnings_.push_back(warning); },
          .on_start = [this](const ConfinedProcess& run) { start(run.process(), run.id(), run.name()); },
          .on_event = [this](const Event& event) { return events_.push(event), false; }};
}

void Bridge::start(const Process& command, const std::string& sandbox, const std::string& name) {
  sandbox_ = sandbox;
  command_ = Process::open(command.pid());
  socket_.send({{"started", {{"id", sandbox}, {"name", name}, {"warnings", warnings_}}}});
  if (terminal_) terminal_->start();
  // So that files are screened while a change is compiled, or the package is busy.
  server_ = std::thread(&Bridge::serve, this);
}

void Bridge::stop() {
  ended_.ring();
  if (server_.joinable()) server_.join();
}

int Bridge::conclude(const Exited& exited) {
  stop();
  // It may have ended by itself at that very moment.
  const int status = has_timed_out_ && exited.status == 128 + SIGKILL ? kExitTimedOut : exited.status;
  pass_events();
  socket_.send({{"exited",
                 {{"status", status},
                  {"timed_out", has_timed_out_ && status == kExitTimedOut},
                  {"has_all_events", exited.has_all_events},
                  {"summary", summary_.text()}}}});
  // A caller of srt's interface may be waiting for us, and read nothing meanwhile.
  socket_.flush(request_.is_for_srt() ? Timeout(1s) : kForever);
  if (!request_.is_for_srt()) socket_.hang_up();
  return status;
}

void Bridge::answer(const std::string& question, const AnswerRequest& given) const {
  try {
    const Event asked = open_question(question);
    if (asked.sandbox_id == sandbox_) send_answer(asked, given);
  } catch (const Error&) {
    // It has ended or been answered meanwhile. Otherwise its call need not wait for a refusal.
    if (given.allows) answer(question, {.once = true});
  }
}

void Bridge::pass_events() {
  for (const Event& event : events_.take()) {
    if (is_wanted(event)) {
      if (!event.is_question()) summary_.add(event);
      socket_.send({{"event", event_json(event)}});
    } else if (event.is_question()) {
      answer(event.question_id(), {.once = true});
    }
  }
}

void Bridge::carry_out(const nlohmann::json& message) {
  if (message.contains("signal")) {
    command_.value().send_signal(message["signal"]);
  } else if (message.contains("resize")) {
    if (terminal_) terminal_->resize({.ws_row = message["resize"].at(0), .ws_col = message["resize"].at(1)});
  } else if (message.contains("answer")) {
    answer(message["answer"], {.allows = message.at("allows"), .once = message.at("once")});
  } else if (message.contains("settings")) {
    on_settings(sandbox_, message["settings"].dump());
  } else {
    try {
      const auto flags = message.at("allow").get<std::vector<std::string>>();
      socket_.send({{"allowed", {{"warnings", add_rules(sandbox_, parse_rule_flags(flags))}}}});
    } catch (const Error& error) {
      socket_.send({{"allowed", {{"error", failure_json(error, FailureKind::kPolicy)}}}});
    }
  }
}

void Bridge::serve() try {
  const auto started = std::chrono::steady_clock::now();
  for (;;) {
    Timeout left = kForever;
    if (request_.timeout && !has_timed_out_) {
      left = std::chrono::ceil<std::chrono::milliseconds>(started + *request_.timeout -
                                                          std::chrono::steady_clock::now());
      has_timed_out_ = *left <= 0ms;
      if (has_timed_out_) command_.value().send_signal(SIGKILL);
      left = std::clamp<std::chrono::milliseconds>(*left, 0ms, 1h);
    }
    // While the package reads nothing, events stay in their queue, which has a limit.
    const bool is_stalled = socket_.has_unsent();
    std::array<pollfd, 3> watched = {
        {{socket_.fd(), static_cast<short>(is_stalled ? POLLIN | POLLOUT : POLLIN), 0},
         {is_stalled ? -1 : events_.fd(), POLLIN, 0},
         {ended_.fd(), POLLIN, 0}}};
    wait_for(watched, left);
    if (watched[2].revents != 0) return;
    if (watched[1].revents != 0) pass_events();
    if (watched[0].revents == 0) continue;
    if (is_stalled) socket_.send_more();
    const std::optional<std::vector<nlohmann::json>> messages = socket_.receive();
    if (!messages) return command_.value().send_signal(SIGKILL);
    for (const nlohmann::json& message : *messages) carry_out(message);
  }
} catch (const std::exception& error) {
  // Such as narrower settings that cannot be put in force.
  print_error("cordon", error);
  command_.value().send_signal(SIGKILL);
}

}  // namespace cordon
