#include "daemon/sandbox/containers.h"

#include <fmt/core.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/names.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/mount_context.h"
#include "daemon/sandbox/start.h"
#include "daemon/sandbox/supervisor.h"

namespace cordon {
namespace {

uid_t owner_of(const Cgroup& cgroup) {
  struct stat status {};
  checked(fstat(cgroup.fd(), &status), "inspect the container's cgroup");
  return status.st_uid;
}

// Whether its pid namespace lies in a user namespace that this user made. The hooks judge no process outside
// that, so the user cannot put another's under a policy, nor sudo.
bool is_users_own(const Process& init, uid_t user) {
  const uint32_t ours = Process::open(getpid()).namespace_of("user");
  uid_t maker = 0;
  for (Fd owner(ioctl(init.open_entry("ns/pid").get(), NS_GET_USERNS)); owner;
       owner = Fd(ioctl(owner.get(), NS_GET_PARENT))) {
    if (namespace_number(owner) == ours) return maker == user;
    checked(ioctl(owner.get(), NS_GET_OWNER_UID, &maker), "find a namespace's owner");
  }
  return false;
}

Cgroup own_cgroup_of(const Daemon& daemon, const Caller& caller, const Process& init,
                     const std::string& path) {
  const std::vector<std::string> names = split(path.substr(daemon.cgroup_root.size()), '/');
  if (std::ranges::count(names, "..") != 0 || names.size() >= CORDON_MAX_CGROUP_LEVELS)
    throw Error("the container's cgroup is outside cordond's part of the tree, or lies too deep in it");
  if (innermost_sandbox_around(daemon, path))
    throw Error("the container is confined already, or is inside a sandbox");
  Cgroup cgroup(path);
  bool is_alone = !names.empty() && (caller.uid == 0 || owner_of(cgroup) == caller.uid);
  for (const std::filesystem::path& folder :
       is_alone ? cgroups_beneath(path) : std::vector<std::filesystem::path>()) {
    for (const std::string& pid : Cgroup(folder).lines("cgroup.procs"))
      is_alone &= pid == std::to_string(init.pid());
  }
  if (!is_alone || daemon.layers.slot_of(cgroup.id())) {
    throw Error(fmt::format("the container does not have the cgroup {} to itself", init.cgroup()),
                "Let the engine manage cgroups. Without root, that needs a systemd user session.");
  }
  return cgroup;
}

// Its streams, and the pipe on which runc waits for the start, which it may have yet to open.
std::vector<cordon_inherited> mark_descriptors(Daemon& daemon, const Process& init) {
  std::vector<cordon_inherited> marks;
  for (const std::filesystem::path& path :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", init.pid()))) {
    const int number = std::stoi(path.filename());
    std::error_code closed;
    if (number <= STDERR_FILENO) {
      marks.push_back(daemon.marks.mark_inherited(init, number));
    } else if (std::filesystem::read_symlink(path, closed).filename() == "exec.fifo" &&
               std::filesystem::is_fifo(path, closed)) {
      marks.push_back(daemon.marks.mark_inherited(init, number, O_WRONLY));
      break;
    }
  }
  return marks;
}

// A container that is restarted keeps its name, and pods of different namespaces may share one.
std::string free_name(Daemon& daemon, const SandboxInfo& info) {
  const Container& container = info.container;
  std::string name = container.pod.empty() ? container.name : container.pod + "." + container.name;
  std::erase_if(name, [](char byte) { return !fits_in_layer_name(byte); });
  const std::string short_id = info.id.substr(0, 8);
  bool is_taken = name.empty() || name == kOwnLayer || name.size() > kMaxLayerNameBytes;
  for (const SandboxPtr& other : daemon.registry.all()) {
    if (other->record.info.uid != info.uid || other->record.info.name != name) continue;
    if (other->is_container() && has_been_removed(*other)) {
      other->mailbox.perform([&] { end(daemon, other); });
    } else {
      is_taken = true;
    }
  }
  return is_taken ? name.substr(0, kMaxLayerNameBytes - short_id.size() - 1) + "-" + short_id : name;
}

SandboxPtr new_container(const Daemon& daemon, const Caller& caller, ContainerRequest& request) {
  constexpr size_t kMaxNameBytes = 2048;
  if (!request.container || request.container.bytes() > kMaxNameBytes || request.folder.size() > PATH_MAX ||
      request.context.bytes() > kMaxSources * PATH_MAX)
    throw Error("the container has no id, or its names are too long");
  const Process runtime = Process::open(caller.pid);
  auto container = std::make_shared<Sandbox>();
  const Process& init = container->launcher.emplace(runtime.process_at(request.init));
  if (caller.uid != 0 && !is_users_own(init, caller.uid))
    throw Error("without root, a container needs a pid namespace of its own", "Leave out --pid=host.");
  container->quota_owner = caller.quota_owner;
  container->gateway.logins[0] = open_memory_file(runtime, request.proxy_logins, caller.uid);
  container->has_logins = request.proxy_logins >= 0;
  shorten_arguments(request.logged_command, CORDON_TEXT_BYTES);
  container->logged_command = request.logged_command;
  request.context.project.clear();
  container->record = {.info = {.id = random_hex(8),
                                .uid = caller.uid,
                                .pid = init.pid(),
                                .started_us = now_us(),
                                .folder = std::move(request.folder),
                                .command = std::move(request.logged_command),
                                .cgroup = join_path(daemon.cgroup_root, init.cgroup()),
                                .container = std::move(request.container)},
                       .group = caller.gid,
                       .launcher = init.pid(),
                       .launcher_start = init.start_time(),
                       .context = std::move(request.context)};
  return container;
}

size_t longest_line(std::string_view text) {
  size_t longest = 0;
  for (std::string_view line; !(line = take_piece(text, '\n')).empty();)
    longest = std::max(longest, line.size());
  return longest;
}

}  // namespace

SandboxPtr start_container(Daemon& daemon, const Caller& caller, ContainerRequest request) {
  SandboxPtr container = new_container(daemon, caller, request);
  SandboxRecord& record = container->record;
  const Process& init = container->launcher.value();
  Cgroup cgroup = own_cgroup_of(daemon, caller, init, record.info.cgroup);
  MountContext view = MountContext::again(init.pid(), record.launcher_start).value();
  view.hand_to(*container);
  record.container = {view.identity(), init.namespace_of("user"), init.namespace_of("pid"),
                      Marks::read_mounts(container->mountinfo.get())};
  record.inherited = mark_descriptors(daemon, init);
  record.info.name = free_name(daemon, record.info);

  Compiled compiled = compile_first(daemon, *container, request.rules);
  container->count_charge = daemon.sandbox_quota.take(caller.quota_owner, compiled.revision->layers());
  container->cgroup = std::move(cgroup);
  supervise(daemon, container, [&] {
    put_in_force(daemon, container, std::move(compiled), 0);
    announce_start(daemon, *container);
    complete_start(daemon, *container);
    if (join_path(daemon.cgroup_root, init.cgroup()) != record.info.cgroup)
      throw Error("the container was moved to another cgroup as it started");
  });
  return container;
}

// It can get other mounts or another network only in a new user namespace, and another root by chroot.
void adopt_container_view(Sandbox& container, const Process& init) {
  const SandboxRecord& record = container.record;
  std::optional<MountContext> view = MountContext::again(record.launcher, record.launcher_start);
  if (view && view->identity() == record.container.view &&
      init.namespace_of("user") == record.container.user_namespace) {
    view->hand_to(container);
  } else {
    container.mountinfo = memory_file("mountinfo", record.container.mountinfo);
  }
}

std::string mounts_of(const Sandbox& sandbox) {
  constexpr size_t kMostGrowth = 512;
  const std::string& first = sandbox.record.container.mountinfo;
  const std::string now = Marks::read_mounts(sandbox.mountinfo.get());
  return sandbox.is_container() && longest_line(now) > longest_line(first) + kMostGrowth ? first : now;
}

void stop_container(Daemon& daemon, Sandbox& container) {
  container.has_stopped = true;
  // These would keep its filesystems mounted, and its network in being.
  for (Fd* held : {&container.mountinfo, &container.root, &container.network}) held->reset();
  end_gateway(daemon, container);
  if (container.cgroup) container.cgroup->kill_all();
}

bool has_been_removed(const Sandbox& container) {
  return !is_cgroup_at(container.record.info.cgroup, container.record.cgroup_id);
}

void withhold_suspects(Daemon& daemon, Sandbox& container) {
  for (Message& errand : container.errands.take()) {
    cordon_suspect& file = std::get<ScreenRequest>(errand).file;
    file.tag = CORDON_RUN_TAG(container.record.cgroup_id);
    daemon.screenings.answer(file, CORDON_WITHHELD);
  }
}

}  // namespace cordon
