#include "daemon/limiter.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/paths.h"
#include "base/text.h"
#include "policy/limits.h"

namespace cordon {
namespace {

bool has_controller(const std::string& cgroup, const std::string& controller) {
  return std::ranges::count(
             split(replace_all(read_file(join_path(cgroup, "cgroup.controllers")), "\n", ""), ' '),
             controller) != 0;
}

void provide(const std::string& controller, const std::string& cgroup) {
  // While the sandbox passes it down too, nobody can switch it off above, which would take the limit away.
  std::vector<std::string> parents = {cgroup};
  for (std::string path = cgroup; !has_controller(path, controller); path = parents.back()) {
    // What lies above a scope is systemd's to write.
    if (path.ends_with(".scope") ||
        access(join_path(parent_path(path), "cgroup.controllers").c_str(), F_OK) != 0) {
      throw Error(fmt::format("[limits] needs the {} controller of cgroup v2, which {} does not have",
                              controller, path),
                  "Boot with the unified cgroup hierarchy and without cgroup_disable, or remove the limit.");
    }
    parents.push_back(parent_path(path));
  }
  for (auto parent = parents.rbegin(); parent != parents.rend(); ++parent) {
    try {
      Cgroup(*parent).set("cgroup.subtree_control", "+" + controller);
    } catch (const Error& error) {
      throw Error(fmt::format("[limits] needs the {} controller: {}", controller, error.what()),
                  "Start cordon in a cgroup whose parent has no processes of its own.");
    }
  }
}

std::optional<uint64_t> pids_limit(const Sandbox& sandbox, const Policy& policy) {
  const std::optional<uint64_t> own = limit_of(policy, RuleKind::kPids);
  const uint64_t callers = sandbox.record.callers_pids;
  return callers != 0 ? std::min(callers, own.value_or(callers)) : own;
}

// A refused fork is counted where the limit is, but before 6.11 or with pids_localevents where it was tried.
uint64_t refused_forks(const Cgroup& cgroup) {
  const std::string file = cgroup.has("pids.events.local") ? "pids.events.local" : "pids.events";
  return cgroup.number(file, "max").value_or(0) +
         cgroup.number(join_path(kCommandCgroup, file), "max").value_or(0);
}

}  // namespace

void provide_controllers(const Sandbox& sandbox, const Policy& policy) {
  if (!sandbox.record.has_controllers && needs_controllers(policy)) {
    throw Error("a sandbox that started with no limit on memory, pids or cpus cannot get one",
                "Start it again under this policy.");
  }
  const std::string& cgroup = sandbox.record.info.cgroup;
  if (limit_of(policy, RuleKind::kMemory)) provide("memory", cgroup);
  if (pids_limit(sandbox, policy)) provide("pids", cgroup);
  if (limit_of(policy, RuleKind::kCpus)) provide("cpu", cgroup);
}

void set_limits(const Sandbox& sandbox, const Policy& policy) {
  if (!sandbox.record.has_controllers) return;
  const Cgroup& cgroup = sandbox.cgroup.value();
  const auto set = [&cgroup](const char* file, std::optional<uint64_t> limit,
                             const std::string& period = "") {
    if (limit) {
      cgroup.set(file, std::to_string(*limit) + period);
      return;
    }
    // A controller that it does not use can go at any moment, so its files are not written.
    if (const std::vector<std::string> lines = cgroup.lines(file);
        !lines.empty() && !lines[0].starts_with("max"))
      cgroup.set(file, "max");
  };
  set("pids.max", pids_limit(sandbox, policy));
  set("cpu.max", limit_of(policy, RuleKind::kCpus), fmt::format(" {}", kCpuPeriodUs));
  const std::optional<uint64_t> memory = limit_of(policy, RuleKind::kMemory);
  // Swap would let it take any amount more.
  set("memory.swap.max", memory && cgroup.has("memory.swap.max") ? std::optional<uint64_t>(0) : std::nullopt);
  set("memory.max", memory);
}

std::optional<std::chrono::steady_clock::time_point> deadline_of(const Sandbox& sandbox) {
  const std::optional<uint64_t> limit = limit_of(sandbox.revision()->policy, RuleKind::kTime);
  if (!limit) return std::nullopt;
  return std::chrono::steady_clock::time_point(std::chrono::milliseconds(sandbox.record.started_ms + *limit));
}

Event limit_event(const Sandbox& sandbox, RuleKind kind, uint64_t count) {
  const RevisionPtr revision = sandbox.revision();
  const Policy& policy = revision->policy;
  const bool is_own = limit_of(policy, kind) &&
                      (kind != RuleKind::kPids || pids_limit(sandbox, policy) == limit_of(policy, kind));
  const std::string_view key = kRuleKeys.at(static_cast<size_t>(kind));
  return {.time_us = now_us(),
          .op = std::string(kLimitOp),
          .target = std::string(key.substr(key.find('.') + 1)),
          .layer = std::string(kOwnLayer),
          .rule = is_own ? policy.last(kind)->label() : std::string(describe_reason(CORDON_LIMIT_REACHED)),
          .reason = CORDON_LIMIT_REACHED,
          .count = count};
}

std::vector<Event> new_limit_events(const Sandbox& sandbox, cordon_layer& layer) {
  std::vector<Event> events;
  if (!sandbox.record.has_controllers || !sandbox.cgroup) return events;
  const Cgroup& cgroup = *sandbox.cgroup;
  const std::array<std::pair<RuleKind, uint64_t>, 3> hits = {{
      {RuleKind::kMemory, cgroup.number("memory.events.local", "oom").value_or(0)},
      {RuleKind::kPids, refused_forks(cgroup)},
      // Busy work is held back ten times a second, and once says it all.
      {RuleKind::kCpus, std::min<uint64_t>(cgroup.number("cpu.stat", "nr_throttled").value_or(0), 1)},
  }};
  for (size_t index = 0; index < hits.size(); index++) {
    const auto& [kind, count] = hits.at(index);
    __u64& reported = layer.limits_reported[index];
    if (count > reported)
      events.push_back(limit_event(sandbox, kind, count - std::exchange(reported, count)));
  }
  return events;
}

}  // namespace cordon
