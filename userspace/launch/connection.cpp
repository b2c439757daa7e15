#include "launch/connection.h"

#include <fmt/core.h>

#include <sys/socket.h>

#include <thread>

#include "base/paths.h"
#include "base/process.h"
#include "base/spawn.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "base/wording.h"
#include "host/requirements.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

// An installed cordond is systemd's to start.
bool start_service() {
  const std::string unit =
      join_path(parent_path(parent_path(own_program())), "lib/systemd/system/cordond.service");
  if (access("/run/systemd/system", F_OK) != 0 || access(unit.c_str(), F_OK) != 0) return false;
  constexpr int kUnknownUnit = 5;  // as for an archive that was only unpacked
  const int status = capture({"/usr/bin/systemctl", "start", "cordond.service"}, {}).status;
  if (status == 0 || status == kUnknownUnit) return status == 0;
  require_fit_host();
  throw Error("cordond.service does not start", "`journalctl -u cordond` says why.");
}

void spawn_daemon() {
  if (start_service()) return;
  const Captured said = capture({join_path(parent_path(own_program()), "cordond"), "--background"}, {});
  if (said.status == 0) return;
  const std::vector<std::string> lines = split(said.text, '\n');
  if (lines.empty()) throw Error("cordond ended without a reason", "Run `sudo cordond --verbose`.");
  // It wrote them with print_error().
  const std::string_view prefix = "cordond: ";
  throw Error(lines[0].starts_with(prefix) ? lines[0].substr(prefix.size()) : lines[0],
              lines.size() > 1 && lines[1].starts_with("  ") ? lines[1].substr(2) : "");
}

}  // namespace

std::optional<Channel> try_connect() {
  Fd socket(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  const sockaddr_un address = control_address();
  if (TEMP_FAILURE_RETRY(
          connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address))) == 0) {
    return Channel(std::move(socket), Channel::Descriptors::kAccept);
  }
  if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
  throw system_error("connect to", kControlSocket);
}

std::optional<Channel> await_daemon(Timeout timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(100ms)) {
    std::optional<Channel> channel = try_connect();
    if (channel || (timeout && std::chrono::steady_clock::now() - start >= *timeout)) return channel;
  }
}

Channel connect_to_daemon() {
  if (std::optional<Channel> channel = try_connect()) return std::move(*channel);
  require_fit_host();
  // This may be another program, through the library.
  const std::string program = own_program().ends_with("/cordon") ? shell_word(own_program()) : "cordon";
  throw Error("cordond is not running", fmt::format("Start it once with `sudo {} doctor`.", program));
}

void start_daemon_if_root() {
  if (geteuid() != 0 || std::getenv("CORDON_NO_START") != nullptr) return;
  // Another cordond may hold the lock: one that is still starting, and may fail, or one that is dying.
  const auto deadline = std::chrono::steady_clock::now() + 120s;
  while (!try_connect() && std::chrono::steady_clock::now() < deadline) {
    spawn_daemon();
    await_daemon(1s);
  }
}

Message receive_reply(Channel& channel) {
  std::optional<Message> reply = channel.receive(kForever);
  if (!reply) {
    // systemd takes a call even for a cordond that cannot start.
    if (!seems_confined()) require_fit_host();
    throw Error("cordond has stopped", "Start it again with `sudo cordon doctor`.");
  }
  if (const auto* failure = std::get_if<Failure>(&*reply)) throw Error(failure->what, failure->hint);
  return std::move(*reply);
}

}  // namespace cordon
