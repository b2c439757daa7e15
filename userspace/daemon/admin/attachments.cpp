#include "daemon/admin/attachments.h"

#include <sys/inotify.h>

#include <algorithm>
#include <filesystem>

#include "base/names.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/sandbox/supervisor.h"
#include "daemon/state/records.h"
#include "kernel/log.h"

namespace cordon {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeToSettle = 10s;

bool exists(const std::string& cgroup) {
  return access(join_path(cgroup, "cgroup.events").c_str(), F_OK) == 0;
}

// The process may have gone, or have moved to mounts of its own making.
MountContext mount_context_of(const SandboxRecord& record) {
  const AttachmentRecord& attachment = record.attachment;
  const bool takes_anyones = attachment.mounts_pid != 0 && !attachment.has_roots_mounts;
  std::optional<MountContext> mounts =
      MountContext::again(attachment.mounts_pid, attachment.mounts_pid_start);
  if (mounts && (mounts->is_roots() || takes_anyones || attachment.mounts_pid == 0))
    return std::move(*mounts);
  return MountContext::of_cgroup(
      record.info.cgroup, takes_anyones ? MountContext::Mounts::kAnyones : MountContext::Mounts::kRoots);
}

// Of two with the same name.
bool are_one(const AttachmentRecord& first, const AttachmentRecord& second) {
  return first.is_declared == second.is_declared && (first.is_declared || first.policy == second.policy);
}

}  // namespace

const SandboxRecord* Attachments::Entry::record() const {
  if (attached) return &attached->record;
  return layerless ? &*layerless : nullptr;
}

void Attachments::Entry::delete_layerless_record() {
  if (layerless) delete_record(*layerless);
  layerless.reset();
}

Attachments::Attachments(Daemon& daemon)
    : daemon_(daemon), watches_(checked(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "watch for cgroups")) {}

// It may be written with the place of the tree before it, or without. Under WSL, systemd's units and the
// shells lie beneath a cgroup whose name changes at each start.
std::string Attachments::path_of(const AdminPolicy& policy) const {
  std::string path = daemon_.cgroup_root;
  if (const auto systemds = systemds_cgroup(path); systemds && *systemds != path) {
    const std::vector<std::string> names = split(policy.cgroup, '/');
    const std::string first = names.empty() ? "" : names.front();
    if (first.ends_with(".slice") || first.ends_with(".scope")) path = *systemds;
    if (first == "non-systemd") path = parent_path(*systemds);
  }
  for (const std::string& name :
       split(path_beneath(policy.cgroup, daemon_.cgroup_root).value_or(policy.cgroup), '/')) {
    if (name != ".") path = join_path(path, name);
  }
  return path;
}

void Attachments::refuse_unfit_cgroup(const Entry& entry) const {
  const AdminPolicy& policy = entry.wanted.policy;
  const std::string path = path_of(policy);
  if (path_beneath(join_path(daemon_.cgroup_root, Process::open(getpid()).cgroup()), path)) {
    throw Error(fmt::format("cordond itself runs in {}", policy.cgroup),
                "Attach to cgroups beneath it, such as /user.slice or a unit's.");
  }
  if (split(path.substr(daemon_.cgroup_root.size()), '/').size() >= CORDON_MAX_CGROUP_LEVELS)
    throw Error(fmt::format("{} lies too deep in the tree", policy.cgroup), "Attach to a cgroup above it.");
  // The hooks have room for no more, so those that are about to go count too.
  std::vector<std::string> others = cgroups_of_strays(daemon_);
  for (const SandboxPtr& other : daemon_.registry.all()) {
    const SandboxInfo& info = other->record.info;
    if (info.is_attachment && other != entry.attached) others.push_back(info.cgroup);
    if (!info.is_attachment && (path_beneath(path, info.cgroup) || path == info.cgroup + "-gateway"))
      throw Error(fmt::format("{} belongs to the sandbox {}", policy.cgroup, info.name),
                  "Use `cordon update`, or a guardrail.");
  }
  std::vector<std::string> places = others;
  places.push_back(path);
  for (const std::string& place : places) {
    const auto is_over = [&place](const std::string& cgroup) {
      return path_beneath(place, cgroup).has_value();
    };
    if (is_over(path) && std::ranges::count_if(others, is_over) >= CORDON_MAX_ATTACHMENTS) {
      throw Error(fmt::format("at most {} attachments can cover one process", +CORDON_MAX_ATTACHMENTS),
                  "Merge some, with extends.");
    }
  }
}

void Attachments::put_on(Entry& entry, MountContext mounts) {
  refuse_unfit_cgroup(entry);
  // Its earlier paths count only as seen from the same place.
  entry.wanted.id =
      entry.attached && entry.view == mounts.identity() ? entry.attached->record.attachment.id : 0;
  entry.attached = attach_layer(daemon_, entry.wanted, path_of(entry.wanted.policy), mounts, entry.attached);
  entry.view = mounts.identity();
  entry.delete_layerless_record();
}

void Attachments::take_off(Entry& entry, const std::string& why) {
  if (entry.attached) detach_layer(daemon_, entry.attached, why);
  entry.attached = nullptr;
  entry.delete_layerless_record();
  entry.is_populated = false;
}

void Attachments::watch(const std::string& cgroup) const {
  // From the top, so that a folder that appears meanwhile is either seen or told of.
  std::string path = daemon_.cgroup_root;
  for (const std::string& name : split(cgroup.substr(daemon_.cgroup_root.size()), '/')) {
    inotify_add_watch(watches_.get(), path.c_str(), IN_CREATE | IN_DELETE);
    path = join_path(path, name);
  }
  inotify_add_watch(watches_.get(), join_path(cgroup, "cgroup.events").c_str(), IN_MODIFY);
}

void Attachments::follow(Entry& entry, bool has_changed) {
  const std::string path = path_of(entry.wanted.policy);
  watch(path);
  if (entry.record() != nullptr && !is_cgroup_at(path, entry.record()->cgroup_id)) {
    take_off(entry, "its cgroup has gone");
    if (!entry.wanted.is_declared) return;
  }
  if (!exists(path)) return;
  const bool was_populated = std::exchange(entry.is_populated, Cgroup(path).is_populated());
  if (entry.is_populated && !was_populated && !path.ends_with(".slice"))
    entry.settled = Clock::now() + kTimeToSettle;
  const bool may_see_otherwise =
      entry.record() == nullptr || was_populated != entry.is_populated || Clock::now() < entry.settled;
  if (entry.attached && !may_see_otherwise && !has_changed) return;
  MountContext mounts = may_see_otherwise ? MountContext::of_cgroup(path, MountContext::Mounts::kRoots)
                                          : mount_context_of(*entry.record());
  if (has_changed || !entry.attached || mounts.identity() != entry.view) put_on(entry, std::move(mounts));
}

void Attachments::try_to_follow(Entry& entry, bool has_changed) {
  try {
    follow(entry, has_changed || !entry.problem.empty());
    entry.problem.clear();
  } catch (const std::exception& error) {
    const std::string problem =
        fmt::format("{}{} {}: {}", kAttachmentPrefix, entry.wanted.policy.name,
                    entry.attached ? "keeps its last good rules" : "is not in force", error.what());
    if (std::exchange(entry.problem, problem) != problem)
      daemon_.dispatcher.announce(notice(kProblemOp, problem));
  }
}

void Attachments::follow_all(bool have_changed) {
  for (auto& entry : entries_) try_to_follow(entry.second, have_changed);
  std::erase_if(entries_, [](const auto& entry) {
    return entry.second.record() == nullptr && !entry.second.wanted.is_declared;
  });
}

SandboxPtr Attachments::adopt(SandboxRecord record) {
  const auto namesake = entries_.find(record.info.name);
  // A crash in the midst of a replacement leaves two records of one attachment.
  const bool is_known = namesake != entries_.end() && are_one(namesake->second.wanted, record.attachment);
  const bool is_in_force =
      std::ranges::any_of(daemon_.layers.slots_of_kind(CORDON_ATTACHMENT),
                          [&](uint32_t slot) { return daemon_.layers[slot].id == record.attachment.id; });
  const bool cgroup_is_same = is_cgroup_at(record.info.cgroup, record.cgroup_id);
  // A declared one comes back from its file.
  if (!is_in_force && (record.attachment.is_declared || !cgroup_is_same || is_known)) {
    delete_record(record);
    return nullptr;
  }
  // Its name may have been given to another while its record could not be read, and it must not be lost.
  if (namesake != entries_.end() && (!is_known || namesake->second.attached)) {
    record.info.name = record.attachment.policy.name = record.info.id;
    save_record(record, {.number = record.revision, .rules = record.rules});
  }
  MountContext mounts = mount_context_of(record);
  const bool is_populated = cgroup_is_same && Cgroup(record.info.cgroup).is_populated();
  SandboxPtr attached = adopt_layer(daemon_, record, mounts);
  Entry& entry = entries_[record.info.name];
  entry.delete_layerless_record();
  entry = {record.attachment, attached, mounts.identity(), is_populated};
  if (!attached) entry.layerless = std::move(record);
  return attached;
}

bool Attachments::try_to_adopt(const SandboxRecord& record, std::vector<SandboxPtr>& adopted) try {
  if (SandboxPtr attached = adopt(record)) adopted.push_back(std::move(attached));
  return true;
} catch (const std::exception& error) {
  log(LOG_ERR, "cannot adopt {}, whose policy stays in force: {}", path_of_record(record), error.what());
  return false;
}

std::vector<SandboxPtr> Attachments::adopt_all() {
  const std::lock_guard lock(mutex_);
  Records records = load_attachment_records();
  unreadable_records_ = std::move(records.unreadable);
  // Of two with one name, the declared one must keep it.
  std::ranges::stable_partition(records.readable,
                                [](const SandboxRecord& record) { return record.attachment.is_declared; });
  std::vector<SandboxPtr> adopted;
  for (const SandboxRecord& record : records.readable) {
    if (!try_to_adopt(record, adopted)) unreadable_records_.push_back(path_of_record(record));
  }
  return adopted;
}

void Attachments::retry_unreadable_records() {
  std::vector<SandboxPtr> adopted;
  std::erase_if(unreadable_records_, [&](const std::string& path) {
    if (!may_exist(path)) return true;
    const std::optional<SandboxRecord> record = load_record(path);
    return record && try_to_adopt(*record, adopted);
  });
  for (const SandboxPtr& attachment : adopted) supervise(daemon_, attachment);
}

std::string Attachments::attach(AdminPolicy policy) {
  const std::lock_guard lock(mutex_);
  const std::string path = path_of(policy);
  for (int number = 1; policy.name.empty(); number++) {
    if (std::string name = fmt::format("attached-{}", number); !entries_.contains(name))
      policy.name = std::move(name);
  }
  check_admin_name(policy.name);
  check_cgroup_path(policy.cgroup);
  if (entries_.contains(policy.name))
    throw Error(fmt::format("an attachment named {} exists already", policy.name),
                "Choose another --name, or detach it.");
  if (!exists(path))
    throw Error(fmt::format("there is no cgroup {}", path),
                "`systemd-cgls` and /proc/PID/cgroup show the names.");
  Entry entry{.wanted = {.policy = std::move(policy)}, .is_populated = Cgroup(path).is_populated()};
  put_on(entry, MountContext::of_cgroup(path, MountContext::Mounts::kAnyones));
  watch(path);
  const SandboxRecord& record = entry.attached->record;
  entries_.emplace(record.info.name, entry);
  return fmt::format("{} now {} {}, with paths as {} sees them{}", record.info.name,
                     record.info.audit ? "audits" : "is enforced on", path,
                     record.attachment.mounts_pid == 0
                         ? "the host"
                         : fmt::format("process {}", record.attachment.mounts_pid),
                     record.attachment.mounts_pid == 0 || record.attachment.has_roots_mounts
                         ? ""
                         : "; its user made those mounts, and can change what the paths mean");
}

void Attachments::detach(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&name](const auto& entry) {
    return entry.first == name || (entry.second.attached && entry.second.attached->record.info.id == name);
  });
  if (found == entries_.end())
    throw Error(fmt::format("nothing named {:.80} is attached", name), "`sudo cordon ps` lists them.");
  take_off(found->second, "detached");
  entries_.erase(found);
}

void Attachments::declare(const std::vector<AdminPolicy>& policies) {
  const std::lock_guard lock(mutex_);
  retry_unreadable_records();
  // They come off last, or a file that was renamed or widened would leave a gap.
  std::vector<std::pair<Entry, std::string>> outgoing;
  std::erase_if(entries_, [&](const auto& entry) {
    const bool has_gone =
        entry.second.wanted.is_declared && std::ranges::count(policies, entry.first, &AdminPolicy::name) == 0;
    if (has_gone) outgoing.emplace_back(entry.second, "its file has gone");
    return has_gone;
  });
  for (const AdminPolicy& policy : policies) {
    Entry& entry = entries_[policy.name];
    if (entry.record() != nullptr && entry.record()->info.cgroup != path_of(policy)) {
      if (entry.wanted.is_declared) {
        outgoing.emplace_back(std::exchange(entry, {}), "it names another cgroup now");
      } else {
        const std::string id = entry.wanted.policy.name = entry.record()->info.id;
        entries_[id] = std::exchange(entry, {});
      }
    }
    entry.wanted = {.policy = policy, .is_declared = true};
    // A renamed file takes the place of its old layer, since there may be no room beside it.
    const auto old = std::ranges::find_if(outgoing, [&](const auto& one) {
      const SandboxPtr& attached = one.first.attached;
      return attached && attached->record.info.cgroup == path_of(policy) &&
             attached->revision()->facts.hash == policy.hash;
    });
    if (entry.record() != nullptr || old == outgoing.end()) continue;
    old->first.wanted = entry.wanted;
    entry = std::move(old->first);
    outgoing.erase(old);
  }
  follow_all(true);
  for (auto& [entry, why] : outgoing) take_off(entry, why);
  // Nothing tells which of the strays are theirs.
  if (unreadable_records_.empty()) remove_strays(daemon_);
  follow_all(false);  // for one that found no room beside them
}

void Attachments::remove_all(const std::string& why) {
  const std::lock_guard lock(mutex_);
  for (auto& entry : entries_) take_off(entry.second, why);
  entries_.clear();
  remove_strays(daemon_);
  for (const std::string& path : unreadable_records_) std::filesystem::remove(path);
  unreadable_records_.clear();
}

void Attachments::describe(Status& status) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    const AdminPolicy& policy =
        entry.attached ? entry.attached->record.attachment.policy : entry.wanted.policy;
    status.layers.push_back({std::string(kAttachmentPrefix) + name, policy.audit,
                             entry.attached ? entry.attached->revision()->facts.hash : policy.hash,
                             policy.cgroup, !entry.attached});
    if (!entry.problem.empty()) status.problems.push_back(entry.problem);
  }
  for (const std::string& path : unreadable_records_) {
    status.problems.push_back(fmt::format(
        "cannot read {} or take it over, so its attachment holds, but follows no mounts, gives no "
        "events and is unknown to "
        "`cordon why`. Attach it anew, remove that file, and run `cordon reload`.",
        path));
  }
}

void Attachments::run() {
  for (bool is_settling = false;;) {
    wait_for(watches_.get(), POLLIN, is_settling ? 50ms : 1000ms);
    std::array<char, 4096> news{};
    for (int rounds = 0; rounds < 64 && read(watches_.get(), news.data(), news.size()) > 0; rounds++) {
    }
    const std::lock_guard lock(mutex_);
    follow_all(false);
    is_settling =
        std::ranges::any_of(entries_, [](const auto& entry) { return Clock::now() < entry.second.settled; });
  }
}

}  // namespace cordon
