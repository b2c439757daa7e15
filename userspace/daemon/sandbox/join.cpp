#include "daemon/sandbox/join.h"

#include "base/paths.h"
#include "base/text.h"
#include "daemon/sandbox/process_pin.h"
#include "daemon/sandbox/start.h"

namespace cordon {
namespace {

// The sandbox can take a joined process over, and must gain no mounts or network by that.
void require_same_namespaces(const Process& child, const Process& launcher) {
  for (const char* kind : {"mnt", "net", "pid", "user", "ipc"}) {
    if (child.namespace_of(kind) != launcher.namespace_of(kind)) {
      throw Error("the sandbox was started in other namespaces than yours",
                  "Run `cordon exec` in the container or service that started it.");
    }
  }
}

}  // namespace

Cgroup join_sandbox(Daemon& daemon, const Caller& caller, Sandbox& sandbox, const JoinRequest& request) {
  const SandboxInfo& info = sandbox.record.info;
  if (caller.uid != info.uid) throw Error("only the sandbox's own user can run a command in it");
  const Process child = Process::open(caller.pid).process_at(request.child);
  require_own_child(daemon, caller, child);
  const ProcessPin pin(child);
  require_own_child(daemon, caller, child);
  pin.confirm();
  require_same_namespaces(child, sandbox.launcher.value());
  if (const auto left = attachment_left(daemon, join_path(daemon.cgroup_root, child.cgroup()), info.cgroup))
    throw Error("joining would take the command out from under the attachment " + *left);

  std::optional<Cgroup> cgroup;
  sandbox.mailbox.perform([&] {
    cgroup.emplace(Cgroup::create(join_path(info.cgroup, "exec-" + random_hex(4)))).add(child.pid());
    Event joined = notice(kJoinOp, "a command joined");
    joined.argv = request.logged_command;
    joined.pid = child.pid();
    joined.uid = caller.uid;
    daemon.dispatcher.announce(sandbox, std::move(joined));
  });
  if (!cgroup) throw Error("the sandbox has ended");
  return std::move(*cgroup);
}

}  // namespace cordon
