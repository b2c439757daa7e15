#include "daemon/service.h"

#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include <csignal>
#include <thread>

#include "base/text.h"
#include "daemon/admin_files.h"
#include "daemon/records.h"
#include "daemon/server.h"
#include "host/requirements.h"
#include "kernel/proof.h"

namespace cordon {
namespace {

std::atomic<bool> is_told_to_stop = false;
std::atomic<bool> is_told_to_reload = false;

const Doorbell& signal_bell() {
  static const Doorbell bell;
  return bell;
}

// A handler, unlike a mask, is not passed on to the programs that cordond starts.
void hear_signals() {
  signal_bell();
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
    std::signal(signal, [](int heard) {
      (heard == SIGHUP ? is_told_to_reload : is_told_to_stop) = true;
      signal_bell().ring();
    });
  }
}

// Ids with no account share one part of the store, as they share their quotas.
uint32_t share_of(uint32_t owner) { return owner == kEveryone ? 0 : payer_for(owner, false) >> 1; }

}  // namespace

Service::Service() : cgroup_root_(find_cgroup2().value_or("")) {
  prove();
  programs_.pin();
  std::vector<std::string> told_later;
  recorder_.emplace(join_path(kStateFolder, "audit.db"), load_settings(told_later), share_of);
  dispatcher_.emplace(programs_, layers_, registry_, *recorder_);
  keeper_.emplace(programs_, layers_, marks_, registry_, *dispatcher_, cgroup_root_);
  attachments_.emplace(layers_, marks_, registry_, *dispatcher_, cgroup_root_);
  administration_.emplace(Oversight(programs_.map("oversight")), registry_, *dispatcher_, *recorder_,
                          *keeper_, *attachments_, [this] { prove(); });
  attachments_->adopt_all();
  keeper_->adopt_all();
  std::thread([this] { dispatcher_->run(); }).detach();
}

// With a record, the next cordond clears the proof away if this one is killed during it.
void Service::prove() {
  const std::string id = random_hex(8);
  const std::string around = join_path(cgroup_root_, Process::open(getpid()).cgroup());
  const SandboxRecord record{.info = {.id = id, .cgroup = join_path(around, "cordon-" + id)}};
  save_record(record);
  const std::shared_ptr<void> forget(nullptr, [&record](void* /*nothing*/) { delete_record(record); });
  prove_enforcement(layers_, marks_, record.info.cgroup);
}

void Service::serve(const std::function<void()>& on_ready) {
  hear_signals();
  administration_->load();
  // Their programs have held the attachments until now.
  remove_foreign_layouts();
  static Server server(layers_, marks_, registry_, *dispatcher_, *keeper_, *recorder_, *administration_,
                       cgroup_root_);
  std::thread([this] { attachments_->run(); }).detach();
  std::thread([] { server.run(); }).detach();
  spdlog::info("enforcement is proven; listening on {}", kControlSocket);
  sd_notify(0, "READY=1");
  on_ready();
  while (!is_told_to_stop) {
    try {
      if (is_told_to_reload.exchange(false)) administration_->reload();
      administration_->tick();
    } catch (const std::exception& error) {
      spdlog::error("{}", printable(error.what()));
    }
    wait_for(signal_bell().fd(), POLLIN, std::chrono::seconds(1));
    signal_bell().clear();
  }
  stop();
}

void Service::remove() {
  for (const SandboxPtr& sandbox : registry_.all()) {
    if (!sandbox->record.info.is_attachment) keeper_->end(sandbox);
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
  attachments_->remove_all("Cordon is being removed");
  dispatcher_->announce(notice(kReleaseOp, "Cordon is being removed"));
  remove_all_pins();
  std::filesystem::remove_all(kRunFolder);
  stop();
}

void Service::stop() {
  dispatcher_->stop();
  try {
    recorder_->close();
  } catch (const std::exception& error) {
    spdlog::error("{}", printable(error.what()));
  }
  _exit(0);
}

}  // namespace cordon
