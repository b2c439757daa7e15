#include "daemon/sandbox/adoption.h"

#include "base/paths.h"
#include "base/text.h"
#include "daemon/sandbox/containers.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/start.h"
#include "daemon/state/records.h"
#include "kernel/log.h"

namespace cordon {
namespace {

// One with no launcher is only fit to be ended.
SandboxPtr adopt(Daemon& daemon, SandboxRecord record) {
  const SandboxPtr enclosing = access(parent_path(record.info.cgroup).c_str(), F_OK) == 0
                                   ? innermost_sandbox_around(daemon, parent_path(record.info.cgroup))
                                   : nullptr;
  const QuotaOwner owner = quota_owner_for(record.info.uid, enclosing != nullptr);
  SandboxPtr sandbox = restore(daemon, std::move(record), owner);
  const SandboxInfo& info = sandbox->record.info;
  sandbox->mounts.mountinfo = sandbox->record.container.mountinfo;
  const uint64_t recorded = sandbox->record.cgroup_id;
  if (access(info.cgroup.c_str(), F_OK) != 0 || (recorded != 0 && cgroup_id(info.cgroup) != recorded)) {
    sandbox->slot = daemon.layers.slot_of(recorded);
    if (sandbox->slot) adopt_gateway(daemon, *sandbox);
    // Engines remove cgroups without cordond, and its last events are still in the ring.
    sandbox->is_ready = sandbox->slot && sandbox->is_container();
    if (sandbox->is_ready) daemon.registry.add(sandbox, recorded);
    return sandbox;
  }
  const Cgroup& cgroup = sandbox->cgroup.emplace(info.cgroup);
  sandbox->slot = daemon.layers.slot_of(cgroup.id());
  if (!sandbox->slot || recorded == 0) return sandbox;
  sandbox->is_ready = true;
  sandbox->enclosing = enclosing;
  daemon.programs.attach_to_cgroup(cgroup.fd(), !enclosing);
  adopt_gateway(daemon, *sandbox);
  sandbox->count_charge = daemon.sandbox_quota.take(owner, sandbox->revision()->layers());
  try {
    Process launcher = Process::open(sandbox->record.launcher);
    if (launcher.start_time() == sandbox->record.launcher_start) {
      if (sandbox->is_container()) {
        adopt_container_view(*sandbox, launcher);
      } else {
        sandbox->terminal = launcher.terminal();
        sandbox->mountinfo = launcher.open_entry("mountinfo");
        sandbox->gateway.logins[0] = open_memory_file(launcher, sandbox->record.proxy_logins, info.uid);
      }
      // Its unread events need this now. Compiling can wait for its own thread.
      sandbox->mounts.mountinfo = mounts_of(*sandbox);
      sandbox->launcher = std::move(launcher);
    }
  } catch (const Error& error) {
    log(LOG_DEBUG, "the launcher of {} has gone: {}", info.name, error.what());
  }
  daemon.registry.add(sandbox, recorded);
  return sandbox;
}

std::vector<SandboxRecord> find_strays(Daemon& daemon, const std::vector<SandboxPtr>& adopted) {
  std::set<uint64_t> cgroups;
  for (const uint32_t slot : daemon.layers.slots_of_kind(CORDON_SANDBOX)) {
    if (daemon.layers[slot].served == 0 &&
        std::ranges::count(adopted, std::optional(slot), &Sandbox::slot) == 0)
      cgroups.insert(daemon.layers[slot].cgroup);
  }
  std::vector<SandboxRecord> strays;
  if (cgroups.empty()) return strays;
  for (const std::filesystem::path& path : cgroups_beneath(daemon.cgroup_root)) {
    const std::string name = path.filename();
    const auto found = std::ranges::find_if(cgroups, [&](uint64_t id) { return is_cgroup_at(path, id); });
    if (found == cgroups.end()) continue;
    strays.push_back({.info = {.id = name.substr(name.find('-') + 1), .cgroup = path}, .cgroup_id = *found});
    cgroups.erase(found);
  }
  // Someone has removed these cgroups.
  for (const uint64_t id : cgroups) strays.push_back({.info = {.id = random_hex(8)}, .cgroup_id = id});
  return strays;
}

void clear_away(Daemon& daemon, const SandboxRecord& record) {
  const auto stray = std::make_shared<Sandbox>();
  stray->record = record;
  stray->in_force.store(std::make_shared<const Revision>());
  stray->slot = daemon.layers.slot_of(record.cgroup_id);
  // First, so that nothing can enter it once its policy has gone.
  if (is_cgroup_at(record.info.cgroup, record.cgroup_id)) Cgroup(record.info.cgroup).destroy();
  if (stray->slot) adopt_gateway(daemon, *stray);
  end(daemon, stray);
}

}  // namespace

std::vector<SandboxPtr> Adoption::adopt_all() {
  const std::lock_guard lock(mutex_);
  std::vector<SandboxPtr> adopted;
  Records records = load_records();
  unadopted_records_ = std::move(records.unreadable);
  for (SandboxRecord& record : records.readable) {
    const std::string path = path_of_record(record);
    try {
      adopted.push_back(adopt(daemon_, std::move(record)));
    } catch (const std::exception& error) {
      log(LOG_ERR, "cannot adopt {}, whose policy stays in force: {}", path, error.what());
      unadopted_records_.push_back(path);
    }
  }
  strays_ = find_strays(daemon_, adopted);
  if (!adopted.empty()) log(LOG_INFO, "adopted {} sandboxes", adopted.size());
  return adopted;
}

void Adoption::sweep() {
  const std::lock_guard lock(mutex_);
  std::erase_if(unadopted_records_, [](const std::string& path) { return !may_exist(path); });
  for (auto stray = strays_.begin(); stray != strays_.end();) {
    const bool is_in_use =
        may_exist(path_of_record(*stray)) ||
        (is_cgroup_at(stray->info.cgroup, stray->cgroup_id) && Cgroup(stray->info.cgroup).is_populated());
    if (!is_in_use) clear_away(daemon_, *stray);
    stray = is_in_use ? std::next(stray) : strays_.erase(stray);
  }
}

void Adoption::describe(Status& status) {
  const std::lock_guard lock(mutex_);
  const auto add = [&status](const std::string& place, const char* step) {
    status.problems.push_back(fmt::format(
        "cannot take over the sandbox of {}. Its policy holds, but it gets no new guardrails and gives no "
        "events. End its command{}.",
        place, step));
  };
  for (const std::string& path : unadopted_records_) {
    if (may_exist(path)) add(path, ", and remove that file");
  }
  for (const SandboxRecord& stray : strays_) {
    if (!may_exist(path_of_record(stray)) && is_cgroup_at(stray.info.cgroup, stray.cgroup_id) &&
        Cgroup(stray.info.cgroup).is_populated())
      add(stray.info.cgroup, "");
  }
}

}  // namespace cordon
