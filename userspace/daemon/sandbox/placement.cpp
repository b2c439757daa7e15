#include "daemon/sandbox/placement.h"

#include <bpf/bpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <set>

#include "base/paths.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/wording.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

std::string scope_name(const SandboxInfo& info) { return "cordon-" + info.id + ".scope"; }

std::optional<std::string> scope_of(const SandboxInfo& info) {
  const std::string parent = parent_path(info.cgroup);
  return parent.ends_with("/" + scope_name(info)) ? std::optional(parent) : std::nullopt;
}

// Slices beneath a unit, as in a user's own manager, are not the system's.
std::string slice_around(const std::string& cgroup, const std::string& root) {
  std::string slice = root;
  for (const std::string& name : split(cgroup.substr(root.size()), '/')) {
    if (!name.ends_with(".slice")) break;
    slice = join_path(slice, name);
  }
  return slice;
}

bool has_programs(const Cgroup& cgroup) {
  // Newer kernels know more kinds than our headers do. One that is not for cgroups fails, but for those of
  // tcx and netkit, which take the descriptor for an interface's number.
  constexpr int kKinds = 128;
  constexpr std::array kKindsForInterfaces = {46, 47, 54, 55};
  for (int kind = 0; kind < kKinds; kind++) {
    if (std::ranges::count(kKindsForInterfaces, kind) != 0) continue;
    uint32_t count = 0;
    if (bpf_prog_query(cgroup.fd(), static_cast<bpf_attach_type>(kind), 0, nullptr, nullptr, &count) == 0 &&
        count > 0)
      return true;
  }
  return false;
}

// "max", "max 100000" and "sev max" are none. io.max and rdma.max have "DEVICE KEY=max KEY=100".
bool is_a_limit(const std::string& line) {
  const std::vector<std::string> words = split(line, ' ');
  // Some kernels show hugetlb's lack of a limit as a number just under 2^63.
  if (std::strtoull(line.c_str(), nullptr, 10) >= uint64_t{1} << 62) return false;
  if (line.find('=') == std::string::npos) return std::ranges::count(words, "max") == 0;
  return !std::all_of(words.begin() + 1, words.end(),
                      [](const std::string& word) { return word.ends_with("=max"); });
}

// Every systemd unit has a limit on processes, so that one is carried over.
void leave_behind(const std::string& path, SandboxRecord& record) {
  const Cgroup cgroup(path);
  const std::optional<std::string> limit = limit_in(cgroup, path);
  if (limit || has_programs(cgroup)) {
    throw Error(fmt::format("[limits] would take the command out of the cgroup {}, and so past its {}", path,
                            limit.value_or("BPF programs")),
                "Leave memory, pids and cpus out of the policy, and set them on that cgroup.");
  }
  if (const std::vector<std::string> pids = cgroup.lines("pids.max"); std::ranges::any_of(pids, is_a_limit)) {
    record.callers_pids = std::min(std::max<uint64_t>(std::stoull(pids.front()), 1),
                                   record.callers_pids != 0 ? record.callers_pids : UINT64_MAX);
  }
}

// The kernel takes only a number. If that has meanwhile passed to a process of a sandbox, it must not go
// free.
bool move_from_top(pid_t pid, const Fd& entrance) try {
  const Process process = Process::open(pid);
  if (process.cgroup() != "/") return true;
  const std::string number = std::to_string(pid);
  if (write(entrance.get(), number.data(), number.size()) < 0) return errno == ESRCH;
  if (process.has_ended()) Process::open(pid).send_signal(SIGKILL);
  return true;
} catch (const Error&) {
  return true;  // It has ended.
}

// Only the machine's own root can both hold processes and pass controllers down. In a child they keep every
// limit that they had.
void clear_containers_top(const std::string& root) {
  constexpr int kMostRounds = 16;
  const Cgroup top(root);
  if (!top.has("cgroup.type")) return;
  for (int round = 0; round < kMostRounds; round++) {
    const std::vector<std::string> processes = top.lines("cgroup.procs");
    if (processes.empty()) return;
    const std::string child = join_path(root, "processes");
    fs::create_directory(child);
    const Fd entrance = open_file(join_path(child, "cgroup.procs"), O_WRONLY);
    for (const std::string& pid : processes) {
      // 0 stands for one in another pid namespace.
      if (pid != "0" && !move_from_top(std::stoi(pid), entrance))
        throw system_error("make room for [limits] by moving processes to", child);
    }
  }
  throw Error(fmt::format("[limits] needs {} to hold no process, and some cannot be moved from there", root),
              "Start the container's processes in a cgroup beneath it, or remove the limits.");
}

}  // namespace

std::optional<std::string> limit_in(const Cgroup& cgroup, const std::string& path) {
  // A listing can skip an entry while another controller's files go, so the usual ones are named.
  std::set<std::string> names = {"cpu.max",     "cpuset.cpus", "cpuset.mems",    "io.max",
                                 "memory.high", "memory.max",  "memory.swap.max"};
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (entry.is_regular_file() && name != "pids.max" && (name.ends_with(".max") || name.ends_with(".high")))
      names.insert(name);
  }
  for (const std::string& name : names) {
    if (std::ranges::any_of(cgroup.lines(name), is_a_limit)) return name;
  }
  return std::nullopt;
}

std::string choose_limited_parent(Sandbox& sandbox, const std::string& callers_cgroup,
                                  const std::string& root) {
  const Sandbox* outer = sandbox.enclosing.get();
  if (outer != nullptr && !outer->record.has_controllers) {
    throw Error(fmt::format("[limits] needs cgroup controllers, and the enclosing sandbox {} has none",
                            outer->record.info.name),
                "Give that one a limit on memory, pids or cpus too, or leave them out here.");
  }
  // WSL starts its shells outside systemd's part of the tree.
  const std::optional<std::string> systemds = systemds_cgroup(root);
  const bool takes_scope = outer == nullptr && systemds && path_beneath(callers_cgroup, *systemds);
  std::string kept = callers_cgroup == root ? root : parent_path(callers_cgroup);
  if (outer != nullptr) kept = outer->record.info.cgroup;
  if (takes_scope) kept = slice_around(callers_cgroup, *systemds);
  for (std::string path = callers_cgroup; path.size() > kept.size(); path = parent_path(path))
    leave_behind(path, sandbox.record);
  if (kept == root && !systemds) clear_containers_top(root);
  return takes_scope ? join_path(kept, scope_name(sandbox.record.info)) : kept;
}

void start_scope(const SandboxRecord& record) {
  const std::optional<std::string> scope = scope_of(record.info);
  if (!scope) return;
  const std::string slice = fs::path(*scope).parent_path().filename();
  // systemd removes a scope as soon as it is empty, with the counters of the limit that emptied it. So a
  // process waits in it. That also ends the sandbox if a log-out kills the launcher while cordond is away.
  const Captured keeper = capture(
      {"/usr/bin/systemd-run", "--scope", "--quiet", "--collect", "--property=Delegate=yes",
       "--unit=" + scope_name(record.info), "--slice=" + (slice.ends_with(".slice") ? slice : "-.slice"),
       "--description=Cordon sandbox", "/bin/sh", "-c",
       fmt::format("trap '' TERM HUP; (tail --pid={} -f /dev/null; echo 1 >{}) >/dev/null 2>&1 </dev/null &",
                   record.launcher, shell_word(join_path(*scope, "cgroup.kill")))},
      {{"PATH", "/usr/bin:/bin"}});
  if (keeper.status != 0) throw Error("systemd gave the sandbox no scope for its limits: " + keeper.text);
  const Cgroup waiting = Cgroup::create(join_path(*scope, "keeper"));
  // It forks once more, perhaps only now.
  for (std::vector<std::string> pids; !(pids = Cgroup(*scope).lines("cgroup.procs")).empty();) {
    for (const std::string& pid : pids) waiting.add(std::stoi(pid));
  }
}

void end_scope(const SandboxRecord& record) {
  const std::optional<std::string> scope = scope_of(record.info);
  if (!scope) return;
  try {
    Cgroup(*scope).kill_switch().press();
  } catch (const Error&) {
    return;  // systemd has removed it.
  }
}

}  // namespace cordon
