#include "daemon/sandbox/start.h"

#include <fmt/core.h>

#include <climits>

#include "base/paths.h"
#include "base/text.h"
#include "daemon/questions/asking.h"
#include "daemon/sandbox/changes.h"
#include "daemon/sandbox/gateways.h"
#include "daemon/sandbox/life_cycle.h"
#include "daemon/sandbox/placement.h"
#include "daemon/sandbox/process_pin.h"
#include "daemon/sandbox/resource_limits.h"
#include "daemon/sandbox/supervisor.h"

namespace cordon {
namespace {

size_t depth_of(const Sandbox& sandbox) {
  size_t depth = 1;
  for (const Sandbox* outer = sandbox.enclosing.get(); outer != nullptr; outer = outer->enclosing.get())
    depth++;
  return depth;
}

SandboxPtr new_sandbox(const Caller& caller, StartRequest& request) {
  if (request.inherited.size() > kMaxInheritedDescriptors)
    throw Error("the request names too many descriptors");
  if (request.folder.size() > PATH_MAX) throw Error("the working directory's path is too long");
  if (request.context.bytes() > kMaxSources * PATH_MAX) throw Error("the request names too many policies");
  auto sandbox = std::make_shared<Sandbox>();
  sandbox->quota_owner = caller.quota_owner;
  sandbox->enclosing = caller.sandbox;
  if (depth_of(*sandbox) > CORDON_MAX_NESTING)
    throw Error(fmt::format("sandboxes nest at most {} deep", +CORDON_MAX_NESTING));
  const Process& launcher = sandbox->launcher.emplace(Process::open(caller.pid));
  sandbox->terminal = launcher.terminal();
  sandbox->mountinfo = launcher.open_entry("mountinfo");
  sandbox->gateway.logins[0] = open_memory_file(launcher, request.proxy_logins, caller.uid);
  sandbox->logged_command = std::move(request.logged_command);
  sandbox->record = {.info = {.id = random_hex(8),
                              .name = std::move(request.name),
                              .uid = caller.uid,
                              .started_us = now_us(),
                              .audit = request.audit,
                              .folder = std::move(request.folder),
                              .command = std::move(request.command),
                              .learns = request.learns},
                     .group = caller.gid,
                     .launcher = launcher.pid(),
                     .launcher_start = launcher.start_time(),
                     .context = std::move(request.context),
                     .proxy_logins = request.proxy_logins,
                     .environment = request.environment,
                     .asks = request.asks,
                     .terminal = request.terminal};
  return sandbox;
}

void choose_cgroup(const Daemon& daemon, Sandbox& sandbox, const Process& child) {
  const std::string callers = join_path(daemon.cgroup_root, child.cgroup());
  const std::string parent =
      sandbox.record.has_controllers ? choose_limited_parent(sandbox, callers, daemon.cgroup_root) : callers;
  if (const auto left = attachment_left(daemon, callers, parent)) {
    throw Error("[limits] would take the command out from under the attachment " + *left,
                "Leave memory, pids and cpus out of the policy, and set them on that cgroup.");
  }
  sandbox.record.info.cgroup = join_path(parent, "cordon-" + sandbox.record.info.id);
}

void confine(Daemon& daemon, const SandboxPtr& sandbox, Compiled compiled, const Process& child) {
  const SandboxRecord& record = sandbox->record;
  // The child is pinned, so its number is still its own.
  put_in_force(daemon, sandbox, std::move(compiled), checked(getpgid(child.pid()), "find the command's job"));
  announce_start(daemon, *sandbox);
  if (record.has_controllers) {
    Cgroup::create(join_path(record.info.cgroup, kCommandCgroup)).add(child.pid());
  } else {
    sandbox->cgroup->add(child.pid());
  }
  complete_start(daemon, *sandbox);
}

}  // namespace

Compiled compile_first(Daemon& daemon, Sandbox& sandbox, const PackedRules& rules) {
  const auto set = daemon.guardrails.load();
  if (!set->fault.empty()) {
    throw Error("a guardrail cannot be enforced, so no sandbox starts: " + set->fault,
                "Ask the administrator to mend or remove it, and to run `cordon reload`.");
  }
  Revision first{.number = 1, .names = std::exchange(sandbox.record.context.policies, {})};
  if (!sandbox.enclosing) {
    first.guardrails = resolve_guardrails(daemon, sandbox, *set);
    sandbox.guardrail_set.store(set);
  }
  CompileRequest request = request_for(sandbox, rules, first.guardrails);
  // `doctor` has no home, and runs no command.
  if (!sandbox.enclosing && !sandbox.record.context.homes.empty()) request.guarded_variables = set->variables;
  return compile(daemon, sandbox, std::move(first), std::move(request));
}

void announce_start(Daemon& daemon, Sandbox& sandbox) {
  daemon.dispatcher.announce(
      sandbox, kStartOp, sandbox.revision()->describe() + (sandbox.only_audits() ? "; it only audits" : ""));
  sandbox.logged_command = std::vector<std::string>();
}

void complete_start(Daemon& daemon, Sandbox& sandbox) {
  // A reload may have passed before it was listed.
  follow_guardrails(daemon, sandbox);
  if (lacks_gateway(sandbox)) start_gateway(daemon, sandbox, *sandbox.revision());
  follow_listeners(daemon, sandbox);
}

void require_own_child(const Daemon& daemon, const Caller& caller, const Process& child) {
  const std::string around = join_path(daemon.cgroup_root, child.cgroup());
  const Process::Status status = child.status();
  if (status.parent != caller.pid || around.find("/../") != std::string::npos || around.ends_with("/..") ||
      innermost_sandbox_around(daemon, around) != caller.sandbox) {
    throw Error("a caller can confine only its own child");
  }
  // Otherwise a user could run sudo or passwd under a policy that makes chosen steps of theirs fail.
  if (status.bound_user != caller.uid)
    throw Error("a child must give up new privileges before it is confined");
}

// The kernel is asked, since the registry lacks those whose records cannot be read.
std::optional<std::string> attachment_left(const Daemon& daemon, const std::string& from,
                                           const std::string& to) {
  for (std::string path = from; !path_beneath(to, path); path = parent_path(path)) {
    if (!daemon.layers.slot_of(cgroup_id(path))) continue;
    const std::vector<SandboxPtr> known = daemon.registry.attachments_over(path);
    const bool is_named = !known.empty() && known.front()->record.info.cgroup == path;
    return is_named ? known.front()->record.info.name : "on " + path;
  }
  return std::nullopt;
}

SandboxPtr innermost_sandbox_around(const Daemon& daemon, const std::string& cgroup) {
  for (std::string path = cgroup; path.size() > daemon.cgroup_root.size(); path = parent_path(path)) {
    if (SandboxPtr sandbox = daemon.registry.by_cgroup(cgroup_id(path))) return sandbox;
  }
  return nullptr;
}

SandboxPtr start_sandbox(Daemon& daemon, const Caller& caller, StartRequest request) {
  SandboxPtr sandbox = new_sandbox(caller, request);
  SandboxRecord& record = sandbox->record;
  const Process child = sandbox->launcher->process_at(request.child);
  require_own_child(daemon, caller, child);
  record.info.pid = child.pid();
  for (const int descriptor : request.inherited)
    record.inherited.push_back(daemon.marks.mark_inherited(child, descriptor));
  Compiled compiled = compile_first(daemon, *sandbox, request.rules);
  sandbox->count_charge = daemon.sandbox_quota.take(caller.quota_owner, compiled.revision->layers());
  record.has_controllers = needs_controllers(compiled.revision->facts);

  const ProcessPin pin(child);
  // It could have changed while the policy was compiled, and now cannot.
  require_own_child(daemon, caller, child);
  pin.confirm();
  choose_cgroup(daemon, *sandbox, child);
  record.started_ms = std::chrono::duration_cast<std::chrono::milliseconds>(
                          std::chrono::steady_clock::now().time_since_epoch())
                          .count();
  supervise(daemon, sandbox, [&] { confine(daemon, sandbox, std::move(compiled), child); });
  return sandbox;
}

}  // namespace cordon
