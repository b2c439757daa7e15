#include "daemon/keeper.h"

#include <fmt/core.h>

#include <spdlog/spdlog.h>

#include <climits>
#include <thread>

#include "automaton/compiler.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/hold.h"
#include "daemon/records.h"

namespace cordon {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMaxQuietRules = 100;

void set_policy(Sandbox& sandbox, std::vector<Rule> rules) {
  sandbox.policy.rules = std::move(rules);
  if (NetworkRules network(sandbox.policy); network.needs_gateway())
    sandbox.gateway_rules = std::move(network);
  for (const Rule& rule : sandbox.policy.rules) {
    // The client has checked this too, but it may be anyone's program.
    if (std::max({rule.text.size(), rule.origin.size(), rule.pattern.size()}) > 4 * kMaxRuleBytes) {
      throw Error("a rule is too long once it is expanded", "Shorten it.");
    }
    if (rule.kind != RuleKind::kQuiet) continue;
    // Each is tried on every event.
    if (sandbox.quiet_rules.size() == kMaxQuietRules) {
      throw rule.error(fmt::format("a policy holds at most {} quiet rules", kMaxQuietRules),
                       "Merge them with globs.");
    }
    sandbox.quiet_rules.push_back(&rule);
  }
}

size_t slots_for(const Sandbox& sandbox) { return sandbox.gateway_rules ? 2 : 1; }

size_t memory_of(const Sandbox& sandbox, const MountTable& mounts, const Table& table) {
  size_t bytes = table.words().size_bytes() + sandbox.record.info.folder.size();
  for (const Rule& rule : sandbox.policy.rules)
    bytes += sizeof(rule) + rule.text.size() + rule.origin.size() + rule.pattern.size();
  for (const Mount& mount : mounts.mounts()) bytes += sizeof(mount) + mount.root.size() + mount.point.size();
  for (const std::string& word : sandbox.record.info.command) bytes += sizeof(std::string) + word.size();
  // Its rules by name are kept once more, and its gateway has a table too.
  return bytes * slots_for(sandbox);
}

// FNV-1a, since tags must mean the same to the next cordond. Never 0, and the top bit is clear.
uint32_t owner_tag(const SandboxInfo& info) {
  uint32_t hash = 2166136261U;
  for (const unsigned char byte : fmt::format("{} {}", info.uid, info.folder))
    hash = (hash ^ byte) * 16777619U;
  return std::max(hash >> 1, 1U);
}

size_t depth_of(const Sandbox& sandbox) {
  size_t depth = 1;
  for (const Sandbox* outer = sandbox.enclosing.get(); outer != nullptr; outer = outer->enclosing.get())
    depth++;
  return depth;
}

}  // namespace

Keeper::Keeper(const Programs& programs, Layers& layers, Marks& marks, Registry& registry,
               Dispatcher& dispatcher, std::string cgroup_root)
    : programs_(programs),
      layers_(layers),
      marks_(marks),
      registry_(registry),
      dispatcher_(dispatcher),
      cgroup_root_(std::move(cgroup_root)),
      gateways_(programs, layers, marks) {}

SandboxPtr Keeper::innermost_around(const std::string& cgroup) const {
  for (std::string path = cgroup; path.size() > cgroup_root_.size(); path = parent_path(path)) {
    if (SandboxPtr sandbox = registry_.by_cgroup(cgroup_id(path))) return sandbox;
  }
  return nullptr;
}

Table Keeper::compile_for(Sandbox& sandbox) {
  const auto turn = compilers_.take(sandbox.payer);
  Marks::Placement placement = marks_.place_filesystems(sandbox.mountinfo.get());
  sandbox.mounts_fingerprint = placement.fingerprint;
  Table table = compile(sandbox.policy, placement.mounts, {placement.serials, sandbox.record.inherited});
  sandbox.memory_charge = memory_quota_.take(sandbox.payer, memory_of(sandbox, placement.mounts, table));
  sandbox.mounts = std::make_shared<const MountTable>(std::move(placement.mounts));
  return table;
}

void Keeper::require_own_child(const Caller& caller, const Process& child) const {
  const std::string around = join_path(cgroup_root_, child.cgroup());
  if (child.parent() != caller.pid || around.find("/../") != std::string::npos || around.ends_with("/..") ||
      innermost_around(around) != caller.sandbox) {
    throw Error("a caller can confine only its own child");
  }
  // Otherwise a user could run sudo or passwd under a policy that makes chosen steps of theirs fail.
  if (!child.is_bound_to(caller.uid))
    throw Error("a child must give up new privileges before it is confined");
}

SandboxPtr Keeper::start(const Caller& caller, StartRequest request) {
  if (request.inherited.size() > kMaxInheritedDescriptors)
    throw Error("the request names too many descriptors");
  if (request.folder.size() > PATH_MAX) throw Error("the working directory's path is too long");
  auto sandbox = std::make_shared<Sandbox>();
  sandbox->payer = caller.payer;
  set_policy(*sandbox, std::move(request.rules));
  sandbox->count_charge = sandbox_quota_.take(caller.payer, slots_for(*sandbox));
  const Process& launcher = sandbox->launcher.emplace(Process::open(caller.pid));
  const Process child = launcher.process_at(request.child);
  require_own_child(caller, child);
  sandbox->enclosing = caller.sandbox;
  if (depth_of(*sandbox) > CORDON_MAX_NESTING) {
    throw Error(fmt::format("sandboxes nest at most {} deep", +CORDON_MAX_NESTING));
  }

  const std::string id = random_hex(8);
  sandbox->record = {.info = {.id = id,
                              .name = std::move(request.name),
                              .uid = caller.uid,
                              .pid = child.pid(),
                              .started_us = now_us(),
                              .audit = request.audit,
                              .folder = std::move(request.folder),
                              .command = std::move(request.command)},
                     .group = caller.gid,
                     .launcher = launcher.pid(),
                     .launcher_start = launcher.start_time()};
  for (const int descriptor : request.inherited) {
    sandbox->record.inherited.push_back(marks_.mark_inherited(child, descriptor));
  }
  sandbox->mountinfo = launcher.open_entry("mountinfo");
  const Table table = compile_for(*sandbox);
  const Hold hold(child);
  // It could have changed while the policy was compiled, and now cannot.
  require_own_child(caller, child);
  hold.confirm();
  sandbox->record.info.cgroup = join_path(join_path(cgroup_root_, child.cgroup()), "cordon-" + id);
  try {
    confine(sandbox, child, table);
    if (sandbox->gateway_rules) start_gateway(*sandbox);
    watch_over(sandbox);
  } catch (const std::exception&) {
    end(sandbox);
    throw;
  }
  return sandbox;
}

// The record comes first, so that a restart can finish or undo whatever a crash interrupts.
void Keeper::confine(const SandboxPtr& sandbox, const Process& child, const Table& table) {
  const auto save = [&sandbox] {
    SandboxRecord record = sandbox->record;
    record.rules = sandbox->policy.rules;
    save_record(record);
  };
  const std::lock_guard lock(sandbox->change);
  const SandboxInfo& info = sandbox->record.info;
  save();
  const Cgroup& cgroup = sandbox->cgroup.emplace(Cgroup::create(info.cgroup));
  programs_.attach_to_cgroup(cgroup.fd(), !sandbox->enclosing);
  sandbox->slot = layers_.add(
      {.cgroup = cgroup.id(), .owner = owner_tag(info), .audit = info.audit ? 1U : 0U, .job = child.group()},
      table);
  sandbox->record.cgroup_id = cgroup.id();
  registry_.add(sandbox, cgroup.id());
  save();
  sandbox->is_ready = true;
  cgroup.add(child.pid());
}

void Keeper::start_gateway(Sandbox& sandbox) {
  const std::lock_guard lock(sandbox.change);
  if (!sandbox.final_count && (!sandbox.gateway || sandbox.gateway->has_ended())) gateways_.start(sandbox);
}

Fd Keeper::revive_gateway(Sandbox& sandbox) {
  try {
    start_gateway(sandbox);
  } catch (const std::exception& error) {
    spdlog::warn("{} has no host names for now: {}", sandbox.record.info.name, printable(error.what()));
  }
  const std::lock_guard lock(sandbox.change);
  return sandbox.gateway ? Fd(fcntl(sandbox.gateway->pidfd(), F_DUPFD_CLOEXEC, 0)) : Fd();
}

void Keeper::follow_mounts(Sandbox& sandbox, bool is_known_to_differ) {
  const std::lock_guard lock(sandbox.change);
  if (sandbox.final_count || !sandbox.slot) return;
  try {
    const size_t fingerprint = Marks::fingerprint_of(sandbox.mountinfo.get());
    if (std::exchange(sandbox.mounts_fingerprint, fingerprint) == fingerprint && !is_known_to_differ) return;
    layers_.replace(*sandbox.slot, compile_for(sandbox));
  } catch (const std::exception& error) {
    spdlog::warn("{} keeps its old mount table, so new filesystems are refused: {}", sandbox.record.info.name,
                 printable(error.what()));
  }
}

// Returns when its launcher has gone, or it has been ended.
void Keeper::attend(Sandbox& sandbox) {
  // Renaming a folder above a mount changes the table too, and the kernel tells nobody of that.
  const auto time_of_next_look = [this] {
    constexpr size_t kLooksPerSecond = 50;  // by all sandboxes together
    return Clock::now() + std::chrono::seconds(1 + registry_.size() / kLooksPerSecond);
  };
  auto next_look = sandbox.mounts_fingerprint != 0 ? time_of_next_look() : Clock::now();
  Fd gateway;
  // A gateway that keeps dying is started once a second.
  auto next_revival = sandbox.gateway_rules ? Clock::now() : Clock::time_point::max();
  while (sandbox.launcher) {
    if (!gateway && Clock::now() >= next_revival) {
      gateway = revive_gateway(sandbox);
      next_revival = Clock::now() + std::chrono::seconds(1);
    }
    std::array<pollfd, 5> watched = {{{sandbox.launcher->pidfd(), POLLIN, 0},
                                      {sandbox.ended.fd(), POLLIN, 0},
                                      {sandbox.mountinfo.get(), POLLPRI, 0},
                                      {sandbox.inbox.fd(), POLLIN, 0},
                                      {gateway.get(), POLLIN, 0}}};
    const auto next = gateway ? next_look : std::min(next_look, next_revival);
    wait_for(watched, std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now()));
    if (watched[4].revents != 0) gateway.reset();
    if (watched[0].revents != 0 || watched[1].revents != 0) return;
    if (watched[2].revents != 0 || Clock::now() >= next_look) {
      // After a mount the text can be the same and the filesystem another.
      follow_mounts(sandbox, watched[2].revents != 0);
      next_look = time_of_next_look();
    }
    if (watched[3].revents != 0) dispatcher_.deliver(sandbox);
  }
}

void Keeper::watch_over(const SandboxPtr& sandbox) {
  std::thread([this, sandbox] {
    try {
      attend(*sandbox);
      end(sandbox);
    } catch (const std::exception& error) {
      spdlog::error("cannot end {}: {}", sandbox->record.info.name, printable(error.what()));
    }
  }).detach();
}

uint64_t Keeper::end(const SandboxPtr& sandbox) {
  const std::lock_guard lock(sandbox->change);
  if (sandbox->final_count) return *sandbox->final_count;
  uint64_t happened = 0;
  // Until it is ready, its cgroup is all that would lead to its slot after a crash, and holds no command.
  if (sandbox->slot && !sandbox->is_ready) {
    gateways_.end(*sandbox);
    layers_.remove(*sandbox->slot);
  }
  // Once the cgroup has gone nothing can enter it, and only then may a command's policy go.
  if (sandbox->cgroup) sandbox->cgroup->destroy();
  if (sandbox->is_ready) {
    gateways_.end(*sandbox);
    dispatcher_.drain(*sandbox);
    happened = shared(layers_[*sandbox->slot].happened);
  }
  registry_.remove(sandbox);
  if (sandbox->is_ready) layers_.remove(*sandbox->slot);
  sandbox->final_count = happened;
  sandbox->ended.ring();
  delete_record(sandbox->record.info.id);
  return happened;
}

SandboxPtr Keeper::adopt(SandboxRecord record) {
  auto sandbox = std::make_shared<Sandbox>();
  set_policy(*sandbox, std::exchange(record.rules, {}));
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
  sandbox->count_charge = sandbox_quota_.take(sandbox->payer, slots_for(*sandbox));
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
  for (SandboxRecord& record : load_records(OnUnreadable::kLog)) {
    const std::string id = record.info.id;
    try {
      adopted.push_back(adopt(std::move(record)));
    } catch (const std::exception& error) {
      spdlog::error("cannot adopt {}, whose policy stays in force: {}", id, printable(error.what()));
    }
  }
  dispatcher_.catch_up();
  for (const SandboxPtr& sandbox : adopted) watch_over(sandbox);
  if (!adopted.empty()) spdlog::info("adopted {} sandboxes", adopted.size());
}

}  // namespace cordon
