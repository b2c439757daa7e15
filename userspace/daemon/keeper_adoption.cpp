// The part of Keeper that takes over from an earlier cordond.
#include <spdlog/spdlog.h>

#include "base/paths.h"
#include "base/text.h"
#include "daemon/keeper.h"
#include "daemon/records.h"

namespace cordon {

SandboxPtr Keeper::adopt(SandboxRecord record) {
  auto sandbox = std::make_shared<Sandbox>();
  std::vector<Guardrail> guardrails;
  std::ranges::transform(std::exchange(record.guardrails, {}), std::back_inserter(guardrails),
                         Guardrail::from);
  const auto revision =
      std::make_shared<const Revision>(record.revision, std::exchange(record.rules, {}),
                                       std::exchange(record.setting.policies, {}), std::move(guardrails));
  sandbox->in_force = revision;
  sandbox->recent.at(revision->number & 1) = revision;
  sandbox->record = std::move(record);
  const SandboxInfo& info = sandbox->record.info;
  const uint64_t recorded = sandbox->record.cgroup_id;
  if (access(info.cgroup.c_str(), F_OK) != 0 || (recorded != 0 && cgroup_id(info.cgroup) != recorded)) {
    sandbox->slot = layers_.slot_of(recorded);
    if (sandbox->slot) gateways_.adopt(*sandbox);
    return sandbox;
  }
  const Cgroup& cgroup = sandbox->cgroup.emplace(info.cgroup);
  sandbox->slot = layers_.slot_of(cgroup.id());
  if (!sandbox->slot || recorded == 0) return sandbox;
  sandbox->is_ready = true;
  sandbox->enclosing = innermost_around(parent_path(info.cgroup));
  registry_.add(sandbox, cgroup.id());
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox->enclosing);
  gateways_.adopt(*sandbox);
  try {
    Process launcher = Process::open(sandbox->record.launcher);
    if (launcher.start_time() != sandbox->record.launcher_start) return sandbox;
    sandbox->mountinfo = launcher.open_entry("mountinfo");
    sandbox->launcher = std::move(launcher);
  } catch (const Error&) {
    return sandbox;  // Its launcher has gone, so it ends.
  }
  sandbox->payer = payer_for(info.uid, sandbox->enclosing != nullptr);
  sandbox->count_charge = sandbox_quota_.take(sandbox->payer, revision->layers());
  try {
    // Its unread events need this now. Compiling can wait for its own thread.
    sandbox->mounts =
        std::make_shared<const MountTable>(marks_.place_filesystems(sandbox->mountinfo.get()).mounts);
  } catch (const Error& error) {
    spdlog::warn("{}: {}", info.name, printable(error.what()));
  }
  return sandbox;
}

void Keeper::adopt_all() {
  std::vector<SandboxPtr> adopted;
  Records records = load_records();
  unadopted_records_ = std::move(records.unreadable);
  for (SandboxRecord& record : records.readable) {
    const std::string path = path_of_record(record);
    try {
      adopted.push_back(adopt(std::move(record)));
    } catch (const std::exception& error) {
      spdlog::error("cannot adopt {}, whose policy stays in force: {}", path, printable(error.what()));
      unadopted_records_.push_back(path);
    }
  }
  dispatcher_.catch_up();
  for (const SandboxPtr& sandbox : adopted) watch_over(sandbox);
  if (!adopted.empty()) spdlog::info("adopted {} sandboxes", adopted.size());
}

void Keeper::describe(Status& status) const {
  for (const std::string& path : unadopted_records_) {
    if (access(path.c_str(), F_OK) != 0) continue;
    status.problems.push_back(fmt::format(
        "cannot take over the sandbox of {}. Its policy holds, but it gets no new guardrails and gives no "
        "events. End its command, and remove that file.",
        path));
  }
}

}  // namespace cordon
