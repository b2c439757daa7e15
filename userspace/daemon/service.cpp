#include "daemon/service.h"

#include <systemd/sd-daemon.h>

#include <csignal>
#include <thread>

#include "daemon/questions/asking.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/supervisor.h"
#include "daemon/server/server.h"
#include "daemon/state/records.h"
#include "kernel/log.h"

namespace cordon {
namespace {

std::atomic<bool> is_told_to_stop = false;
std::atomic<bool> is_told_to_reload = false;

const EventFd& signal_wakeup() {
  static const EventFd wakeup;
  return wakeup;
}

// A handler, unlike a mask, is not passed on to the programs that cordond starts.
void hear_signals() {
  signal_wakeup();
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    std::signal(signal, [](int heard) {
      (heard == SIGHUP ? is_told_to_reload : is_told_to_stop) = true;
      signal_wakeup().ring();
    });
  }
}

// Their programs have held the attachments until now. The kernel takes some seconds to detach them, so they
// are switched off too; that comes last, or after a crash it would pass for a release.
void retire_foreign_layouts() {
  const std::vector<Fd> switches = open_foreign_maps("oversight");
  remove_foreign_layouts();
  for (const Fd& map : switches) AdminSwitch(map.get()).set(CORDON_RELEASED);
}

}  // namespace

Service::Service(std::string cgroup_root) : daemon_{std::move(cgroup_root)} {
  // Now, while they are of this build.
  for (const char* name : {kWorkerName, kGatewayName}) pinned_program(name);
  prove(daemon_);
  daemon_.programs.pin();
  // Adoption gives events, and the files' problems are told later.
  daemon_.recorder.configure(read_configuration(true).settings);
  std::vector<SandboxPtr> adopted = attachments_.adopt_all();
  std::ranges::move(adoption_.adopt_all(), std::back_inserter(adopted));
  daemon_.dispatcher.catch_up();
  for (const SandboxPtr& sandbox : adopted) supervise(daemon_, sandbox);
  std::thread([this] { daemon_.dispatcher.run(); }).detach();
}

void Service::serve(const std::function<void()>& on_ready) {
  hear_signals();
  administration_.load();
  retire_foreign_layouts();
  static Server server(daemon_, administration_);
  std::thread([this] { attachments_.run(); }).detach();
  std::thread([] { server.run(); }).detach();
  log(LOG_INFO, "enforcement is proven; listening on {}", kControlSocket);
  sd_notify(0, "READY=1");
  on_ready();
  while (!is_told_to_stop) {
    try {
      if (is_told_to_reload.exchange(false)) administration_.reload();
      administration_.tick();
    } catch (const std::exception& error) {
      log(LOG_ERR, "{}", error.what());
    }
    wait_for(signal_wakeup().fd(), POLLIN, std::chrono::seconds(1));
    signal_wakeup().clear();
  }
  stop();
}

void Service::remove() {
  for (const SandboxPtr& sandbox : daemon_.registry.all()) {
    if (!sandbox->record.info.is_attachment) sandbox->mailbox.perform([&] { end(daemon_, sandbox); });
  }
  const auto are_some_left = [] {
    const Records records = load_records();
    records.require_readable();
    return !records.readable.empty();
  };
  if (are_some_left()) {
    // Those that an earlier cordond left half made end in their own threads.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    if (are_some_left()) throw Error("a sandbox could not be ended, so its policy stays in force");
  }
  attachments_.remove_all("Cordon is being removed");
  daemon_.dispatcher.announce(notice(kReleaseOp, "Cordon is being removed"));
  remove_all_pins();
  std::filesystem::remove_all(kRunFolder);
  stop();
}

void Service::stop() {
  // The dispatcher waits for each sandbox's thread, which does this first.
  for (const SandboxPtr& sandbox : daemon_.registry.all())
    sandbox->mailbox.post([this, raw = sandbox.get()] {
      stop_asking(daemon_, *raw, "cordond has stopped");
      raw->questions.next_look = Questions::Clock::time_point::max();
    });
  daemon_.dispatcher.stop();
  try {
    daemon_.recorder.close();
  } catch (const std::exception& error) {
    log(LOG_ERR, "{}", error.what());
  }
  _exit(0);
}

}  // namespace cordon
