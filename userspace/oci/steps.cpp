#include "oci/steps.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "base/paths.h"
#include "host/requirements.h"
#include "launch/connection.h"
#include "launch/containers/container_changes.h"
#include "launch/containers/container_secrets.h"
#include "oci/capabilities.h"
#include "oci/engines.h"
#include "oci/state_folder.h"
#include "policy/load/container_policy.h"
#include "policy/resolve/launch_rules.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// The library's own words would quote the file, which holds the container's variables.
Json read_json(const std::string& path) {
  Json parsed = Json::parse(read_file(path), nullptr, false);
  if (!parsed.is_object()) throw Error(path + " is not a JSON object");
  return parsed;
}

// In place, so that it keeps its owner, mode and label.
void rewrite(const std::string& path, const Json& text) {
  write_all(open_file(path, O_WRONLY | O_TRUNC).get(), text.dump(), path);
}

Environment environment_of(const Json& process) {
  Environment variables;
  for (const std::string entry : process.value("env", Json::array())) {
    if (const size_t equals = entry.find('='); equals != std::string::npos)
      variables[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return variables;
}

// True if that has changed it.
bool prepare_process(Json& process, const ContainerState& state) {
  for (const Json& set : process.value("capabilities", Json::object())) {
    for (const Json& name : set) refuse_strong_capability(name);
  }
  const Environment given = environment_of(process);
  const Environment kept = state.environment_from(given);
  if (kept != given) process["env"] = environment_entries(kept);
  return kept != given;
}

void show_roots(Json& spec, const ContainerState& state, const StateFolder& folder) {
  for (const auto& [name, text] : state.secrets.files) {
    const std::string path = join_path(folder.shown(), name);
    replace_file(path, text, S_IRUSR);
    checked(chmod(path.c_str(), S_IRUSR | S_IRGRP | S_IROTH), "set the mode of", path);
  }
  Json mounts = Json::array();
  for (const Json& mount : spec.value("mounts", Json::array())) {
    if (mount.value("destination", "") != kTrustFolder) mounts.push_back(mount);
  }
  mounts.push_back({{"destination", kTrustFolder},
                    {"type", "bind"},
                    {"source", folder.shown()},
                    {"options", {"bind", "ro", "nosuid", "nodev", "noexec"}}});
  spec["mounts"] = std::move(mounts);
}

std::map<std::string, std::string> volumes_in(const Json& spec, const std::string& bundle) {
  std::map<std::string, std::string> volumes;
  for (const Json& mount : spec.value("mounts", Json::array())) {
    const auto options = mount.value("options", std::set<std::string>());
    if (mount.value("type", "") == "bind" || options.contains("bind") || options.contains("rbind"))
      volumes[absolute_path("/", mount.value("destination", ""))] =
          absolute_path(bundle, mount.value("source", ""));
  }
  // That of an earlier start, which is replaced.
  volumes.erase(kTrustFolder);
  return volumes;
}

void require_daemon() {
  if (!try_connect()) throw Error("cordond is not running, so the container cannot be confined", "Start it.");
}

ContainerState state_of(const StateFolder& folder) {
  if (!may_exist(folder.state()))
    throw Error("cordon-runc did not create this container", "Create it again.");
  return ContainerState::load(folder.state());
}

// The id may have passed to another process, and gVisor's or a VM's has another root.
void require_own_root(const Process& init, const ContainerState& state) {
  std::error_code failure;
  if (!fs::equivalent(fmt::format("/proc/{}/root", init.pid()), state.rootfs, failure))
    throw Error("the container's first process has ended, or is not in the container's root");
}

// Without root, runc runs the command even if it cannot move it into the cgroup.
void require_way_into(const std::string& cgroup) {
  const Fd entrance = open_file(join_path(find_cgroup2().value() + cgroup, "cgroup.procs"), O_WRONLY);
  const pid_t child = checked(fork(), "fork");
  if (child == 0) _exit(write(entrance.get(), "0", 1) == 1 ? 0 : 1);
  if (wait_for_exit(child) != 0) {
    throw Error("the command could not be moved into the container's cgroup, and so would not be confined",
                "Run the engine under `systemd-run --user --scope`.");
  }
}

}  // namespace

void before_create(Invocation& invocation, const Runtime& runtime) {
  const StateFolder folder(invocation);
  if (may_exist(folder.state()) && runtime.run(Runtime::about_same(invocation, "state"), true) == 0)
    throw Error(fmt::format("a container with the id {} exists already", invocation.id()));
  const std::string here = fs::current_path();
  const std::string bundle = fs::canonical(invocation.option("bundle").value_or("."));
  const std::string config = absolute_path(bundle, invocation.option("config").value_or("config.json"));
  Json spec = read_json(config);
  Json& process = spec["process"];
  if (!process.contains("args") || process["args"].empty()) throw Error(config + " names no command");
  if (invocation.fixed_policy &&
      spec["annotations"].emplace(kPolicyAnnotation, *invocation.fixed_policy).first.value() !=
          *invocation.fixed_policy)
    throw Error(
        fmt::format("this runtime runs every container under the policy {}", *invocation.fixed_policy),
        "Remove the annotation.");

  ContainerState state{
      .container = identify_container(invocation, bundle, spec),
      .command = process["args"],
      .folder = process.value("cwd", "/"),
      .home = environment_of(process)["HOME"],
      .rootfs = absolute_path(bundle, spec.value("/root/path"_json_pointer, "rootfs")),
      .pid_file = absolute_path(here, invocation.option("pid-file").value_or(folder.pid_file())),
      .volumes = volumes_in(spec, bundle)};
  Policy policy = resolve_container_policy(written_policy_of(state), container_context("", state.home), {});
  require_daemon();
  if (!state.container.policy.empty()) {
    std::ranges::move(read_launch_rules(), std::back_inserter(policy.rules));
    issue_container_secrets(state, policy);
  } else {
    policy.rules = read_launch_rules();
  }
  std::ranges::copy_if(policy.rules, std::back_inserter(state.variable_rules.rules), [](const Rule& rule) {
    return rule.key().starts_with("env.") || rule.kind == RuleKind::kGuardedEnv;
  });
  const bool has_changed = prepare_process(process, state);

  folder.make();
  state.save(folder.state());
  if (state.has_authority()) show_roots(spec, state, folder);
  if (has_changed || state.has_authority()) rewrite(config, spec);
  // The runtimes read relative paths from different folders.
  invocation.options.push_back({"pid-file", state.pid_file});
  if (invocation.option("config")) invocation.options.push_back({"config", config});
}

pid_t before_start(const Invocation& invocation) {
  const StateFolder folder(invocation);
  ContainerState state = state_of(folder);
  require_daemon();
  const Process init = Process::open(std::stoi(read_file(state.pid_file)));
  require_own_root(init, state);
  refuse_strong_capabilities(init.reachable_capabilities());
  const ContainerView view(init.pid(), std::move(state));
  state = view.state();
  // A reload may come as soon as it is confined.
  state.save(folder.state());
  confine_container(view, folder.state(), init);
  state.cgroup = init.cgroup();
  state.save(folder.state());
  return init.pid();
}

void before_exec(const Invocation& invocation) {
  const ContainerState state = state_of(StateFolder(invocation));
  if (state.cgroup.empty()) throw Error("the container has not been started, and so is not confined yet");
  if (invocation.option("cgroup").value_or("/").find("..") != std::string::npos)
    throw Error("--cgroup would lead out of the container's cgroup");
  for (const auto& [name, value] : invocation.options) {
    if (name == "cap") refuse_strong_capability(value.value_or(""));
  }
  if (user_outside() != 0) require_way_into(state.cgroup);
  // Without this file, the runtime starts from the container's own process.
  if (const std::optional<std::string> path = invocation.option("process")) {
    if (Json process = read_json(*path); prepare_process(process, state)) rewrite(*path, process);
  }
}

}  // namespace cordon
