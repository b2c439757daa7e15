#include "launch/confined_process.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <algorithm>

#include "host/confinement.h"
#include "launch/command.h"
#include "launch/connection.h"
#include "launch/privileges.h"
#include "launch/vetting.h"
#include "protocol/proxy_logins.h"

namespace cordon {
namespace {

int run_child(int gate, const std::vector<int>& inherited, const std::function<int()>& body) try {
  drop_privileges();
  write_all(gate, "!", "to the launcher");
  filter_system_calls();
  uint32_t slot = 0;
  if (TEMP_FAILURE_RETRY(recv(gate, &slot, sizeof(slot), MSG_WAITALL)) != sizeof(slot))
    return kExitCordonFailed;
  require_confinement(slot);
  checked(close_range(0, ~0U, CLOSE_RANGE_CLOEXEC), "close descriptors");
  for (const int descriptor : inherited) checked(fcntl(descriptor, F_SETFD, 0), "keep a descriptor");
  return body();
} catch (const std::exception& error) {
  print_error("cordon", error);
  return kExitCordonFailed;
}

}  // namespace

Process ConfinedProcess::fork_child(const std::vector<int>& inherited, const std::function<int()>& body) {
  auto [ours, theirs] = make_socket_pair();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    ours.reset();
    _exit(run_child(theirs.get(), inherited, body));
  }
  gate_ = std::move(ours);
  return Process::open(child);
}

ConfinedProcess::ConfinedProcess(StartRequest request, const Policy& policy, Screener screener,
                                 const std::function<int()>& body, std::string_view vault)
    : screener_(std::move(screener)), child_(fork_child(request.inherited, body)) {
  try {
    // cordond confines only a child that has given up its privileges.
    char ready = 0;
    if (TEMP_FAILURE_RETRY(read(gate_.get(), &ready, 1)) != 1)
      throw Error("the command's process could not be prepared");
    request.child = child_.pidfd();
    // cordond waits only so long for a request, so on a busy machine all else must come before connecting.
    RulesToSend sent(policy.rules, vault);
    request.rules = sent.rules;
    proxy_logins_ = std::move(sent.logins);
    request.proxy_logins = proxy_logins_.get();
    request.logged_command = command_for_log(request.command);
    const std::string bytes = encode(std::move(request));
    channel_ = connect_to_daemon();
    channel_->send_encoded(bytes);
    note(await_reply<Started>(*channel_));
    id_ = started_.id;
    std::vector<Fd> received = channel_->take_descriptors();
    kill_switch_ = {std::move(received.at(0)), std::move(received.at(1))};
  } catch (const std::exception&) {
    child_.kill();
    throw;
  }
}

ConfinedProcess::~ConfinedProcess() {
  if (gate_) child_.kill();
}

void ConfinedProcess::release() {
  // If the child has gone already, its status will say why.
  send(gate_.get(), &started_.slot, sizeof(started_.slot), MSG_NOSIGNAL);
  gate_.reset();
}

void ConfinedProcess::deliver(const Event& event, const EventHandler& handler) {
  delivered_ += event.count;
  last_seq_ = event.seq;
  handler(event);
}

void ConfinedProcess::note(Started started) {
  started_ = std::move(started);
  deadline_.reset();
  if (started_.time_left_ms >= 0)
    deadline_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(started_.time_left_ms);
}

void ConfinedProcess::read_event(const EventHandler& handler) {
  std::optional<Message> message = channel_->receive(kForever);
  if (message && std::holds_alternative<Event>(*message)) {
    deliver(std::get<Event>(*message), handler);
  } else if (message && std::holds_alternative<Started>(*message)) {
    note(std::get<Started>(std::move(*message)));
  } else if (message && std::holds_alternative<ScreenRequest>(*message)) {
    answer(std::get<ScreenRequest>(*message));
  } else if (message && std::holds_alternative<VetRequest>(*message)) {
    answer(std::get<VetRequest>(*message));
  } else {
    channel_.reset();
  }
}

void ConfinedProcess::answer(const ScreenRequest& request) try {
  const Screened answer{id_, request.file, screener_.screen(request)};
  if (std::optional<Channel> channel = try_connect()) ask<Done>(*channel, answer);
} catch (const Error&) {
  return;  // With no answer, the file is withheld.
}

void ConfinedProcess::answer(const VetRequest& request) try { vet(id_, request); } catch (const Error&) {
  return;  // Likewise, the rename is refused.
}

void ConfinedProcess::attend(std::span<pollfd> others, Timeout timeout, const EventHandler& handler) {
  constexpr std::chrono::milliseconds kPause(250);
  std::vector<pollfd> watched(others.begin(), others.end());
  watched.push_back({channel_ ? channel_->fd() : -1, POLLIN, 0});
  const bool is_ready = wait_for(watched, channel_ ? timeout : std::min(kPause, timeout.value_or(kPause)));
  std::copy_n(watched.begin(), others.size(), others.begin());
  if (watched.back().revents != 0) read_event(handler);
  if (!is_ready) reconnect(std::chrono::milliseconds(0));
  if (!channel_ && deadline_ && std::chrono::steady_clock::now() >= *deadline_ && !child_.has_ended()) {
    has_timed_out_ = true;
    kill_switch_.press();
  }
}

void ConfinedProcess::reconnect(Timeout patience) {
  if (channel_) return;
  try {
    channel_ = await_daemon(patience);
    if (channel_) note(ask<Started>(*channel_, ResumeRequest{id_}));
  } catch (const Error&) {
    channel_.reset();  // The policy holds all the same, and the caller tries again.
  }
}

bool ConfinedProcess::finish(const EventHandler& handler) {
  kill_switch_.press();
  // The connection may be one to a cordond that has just died, and the next one has the last events.
  constexpr std::chrono::seconds kTimeToRestart(5);
  for (int tries = 0; tries < 3; tries++) {
    reconnect(kTimeToRestart);
    if (!channel_) break;
    channel_->send(FinishRequest{});
    while (const std::optional<Message> message = channel_->receive(kForever)) {
      if (const auto* event = std::get_if<Event>(&*message)) deliver(*event, handler);
      const auto* finished = std::get_if<Finished>(&*message);
      if (finished == nullptr) continue;
      has_timed_out_ |= finished->timed_out;
      ended_by_ = finished->ended_by;
      // Events that a dying cordond had taken from the ring.
      if (finished->happened > delivered_) {
        const Event like{
            .host = host_name(), .sandbox = started_.name, .sandbox_id = started_.id, .seq = last_seq_ + 1};
        handler(lost_event(like, finished->happened - delivered_));
      }
      return true;
    }
    channel_.reset();
  }
  static_cast<void>(kill_switch_.wait_until_empty(kForever));
  return false;
}

}  // namespace cordon
