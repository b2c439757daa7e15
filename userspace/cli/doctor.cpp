#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/paths.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "cli/commands.h"
#include "events/json_writer.h"
#include "host/grub.h"
#include "host/requirements.h"
#include "launch/confined_process.h"
#include "launch/connection.h"

namespace cordon {
namespace {

constexpr const char* kGranted = "/proc/version";
constexpr const char* kDenied = "/proc/uptime";

Finding find_daemon() {
  try {
    start_daemon_if_root();
    connect_to_daemon();
    return {"cordond", true, fmt::format("listening on {}", kControlSocket), ""};
  } catch (const Error& error) {
    return {"cordond", false, error.what(), error.hint()};
  }
}

// Goes the whole way that a run does: a real sandbox, a real refusal, and its event.
Finding prove_refusal() {
  try {
    const StartRequest request{.command = {"doctor"}, .folder = "/"};
    const Policy policy{{{.kind = RuleKind::kRead, .pattern = kGranted}}};
    ConfinedProcess confined(request, policy, {policy, {}}, [] {
      const bool refused = open(kDenied, O_RDONLY | O_CLOEXEC) < 0 && errno == EACCES;
      return refused && open(kGranted, O_RDONLY | O_CLOEXEC) >= 0 ? 0 : 1;
    });
    confined.release();
    const bool enforced = wait_for_exit(confined.process().pid()) == 0;
    bool reported = false;
    confined.finish([&reported](const Event& event) { reported |= event.target == kDenied; });
    if (!enforced || !reported) {
      throw Error(enforced ? "a refusal was not reported" : "a test sandbox did not get what its policy says",
                  "Restart cordond, and run `sudo cordond --verbose` if that does not help.");
    }
    return {"proof", true,
            fmt::format("a test sandbox read {}, was refused {}, and that was reported", kGranted, kDenied),
            ""};
  } catch (const Error& error) {
    return {"proof", false, error.what(), error.hint()};
  }
}

// An attachment on /user.slice is meant for everyone who is logged in, and WSL starts its shells elsewhere.
std::optional<Finding> find_missed_shell(const Status& status) {
  const auto is_attached = [&status](const std::string& cgroup) {
    return std::ranges::count(status.layers, cgroup, &AdminLayerInfo::cgroup) != 0;
  };
  const std::string own = Process::open(getpid()).cgroup();
  const std::string last = own.substr(own.rfind('/'));
  if (!is_attached("/user.slice") || (last != "/non-systemd" && last != "/init.scope") || is_attached(last))
    return std::nullopt;
  return Finding{"problem", false, "this shell runs outside /user.slice, so the attachment there misses it",
                 fmt::format("Add a copy of that attachment with cgroup = \"{}\".", last)};
}

// What the administrator has put in force, and what is wrong with it or with the record.
std::vector<Finding> inspect_admin_layers() try {
  if (seems_confined()) return {};
  Channel channel = connect_to_daemon();
  const auto status = ask<Status>(channel, StatusRequest{});
  std::vector<Finding> findings;
  for (const AdminLayerInfo& layer : status.layers) {
    const char* state = layer.is_waiting ? "waits for" : (layer.audit ? "audits" : "is enforced on");
    findings.push_back({"policy", true,
                        fmt::format("{} ({:.12}) {} {}", layer.layer, layer.policy, state,
                                    layer.cgroup.empty() ? "every sandbox" : layer.cgroup),
                        ""});
  }
  if (std::optional<Finding> missed = find_missed_shell(status)) findings.push_back(std::move(*missed));
  for (const std::string& problem : status.problems) findings.push_back({"problem", false, problem, ""});
  return findings;
} catch (const Error& error) {
  return {{"problem", false, error.what(), "If it is installed, `journalctl -u cordond` says why."}};
}

Finding fix_boot_option(const std::string& option) {
  try {
    if (const auto step = wsl_step_for(option)) throw Error("WSL takes its boot options from Windows", *step);
    if (geteuid() != 0)
      throw Error("changing the boot options needs root", "Run `sudo cordon doctor --fix`.");
    return {
        "fix", true,
        fmt::format("{} now adds {}; reboot, then run `sudo cordon doctor`", add_grub_option(option), option),
        ""};
  } catch (const Error& error) {
    return {"fix", false, error.what(), error.hint()};
  }
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  std::vector<Finding> findings = inspect_host();
  const auto all_ok = [&findings] { return std::ranges::all_of(findings, &Finding::ok); };
  const bool is_fit = all_ok();
  if (is_fit) findings.push_back(find_daemon());
  const bool needs_root = is_fit && !all_ok() && geteuid() != 0;
  const bool has_daemon = all_ok();
  if (has_daemon) findings.push_back(prove_refusal());
  const bool enforcing = all_ok();
  if (has_daemon) std::ranges::move(inspect_admin_layers(), std::back_inserter(findings));
  const std::optional<std::string> option = missing_boot_option();
  if (arguments.fix && option) findings.push_back(fix_boot_option(*option));

  if (arguments.json) {
    nlohmann::ordered_json report = {{"enforcing", enforcing}, {"needs_root", needs_root}};
    if (option) report["boot_option"] = *option;
    for (const Finding& finding : findings) {
      report["checks"].push_back({{"name", finding.subject},
                                  {"ok", finding.ok},
                                  {"detail", finding.detail},
                                  {"mend", finding.hint}});
    }
    fmt::print("{}", json_line(report));
  } else {
    for (const Finding& finding : findings) {
      const char* failure = finding.subject == "problem" ? "WRONG" : "MISSING";
      fmt::print("{:7} {:8} {}\n", finding.ok ? (finding.is_known ? "ok" : "unknown") : failure,
                 finding.subject, printable(finding.detail));
      if (!finding.hint.empty()) fmt::print("{:16} {}\n", "", printable(finding.hint));
    }
    fmt::print("{}\n", enforcing ? "Cordon enforces policies on this machine."
                                 : "Cordon cannot enforce here yet, so `cordon run` will run nothing.");
  }
  return enforcing && all_ok() ? 0 : 1;
}

}  // namespace cordon
