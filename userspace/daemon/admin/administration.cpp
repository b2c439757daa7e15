#include "daemon/admin/administration.h"

#include <filesystem>
#include <gsl/util>

#include "base/text.h"
#include "daemon/sandbox/changes.h"
#include "daemon/state/records.h"
#include "daemon/state/state_folder.h"
#include "kernel/log.h"
#include "kernel/proof.h"

namespace cordon {
namespace {

constexpr const char* kBootOption = "cordon.release";
constexpr const char* kReleased =
    "all guardrails and attachments are lifted until `cordon reload` or a reboot";

bool was_booted_released() {
  const std::vector<std::string> options = split(replace_all(read_file("/proc/cmdline"), "\n", " "), ' ');
  return std::ranges::any_of(options, [](const std::string& option) {
    return option == kBootOption || option == fmt::format("{}=1", kBootOption);
  });
}

void publish_launch_rules(const std::string& text) {
  if (text.empty()) {
    std::filesystem::remove(kLaunchRulesFile);
  } else {
    replace_file(kLaunchRulesFile, text, 0644);
  }
}

}  // namespace

// With a record, the next cordond clears the proof away if this one is killed during it.
void prove(Daemon& daemon) {
  Marks::Placement placement = daemon.marks.place_filesystems(
      [] { return Marks::read_mounts(open_file("/proc/self/mountinfo", O_RDONLY).get()); });
  const auto compiled = daemon.workers.compile(
      kAttachmentsOwner,
      {.rules = std::vector<Rule>{{.kind = RuleKind::kRead, .pattern = kReadInProof}},
       .table = TableRequest{{std::move(placement.mountinfo)}, std::move(placement.serials)}});
  const std::string id = random_hex(8);
  const std::string around = join_path(daemon.cgroup_root, Process::open(getpid()).cgroup());
  const SandboxRecord record{.info = {.id = id, .cgroup = join_path(around, "cordon-" + id)}};
  save_record(record, {});
  const std::string path = path_of_record(record);
  const auto forget = gsl::finally([&path] { unlink(path.c_str()); });
  prove_enforcement(daemon.layers, compiled.table.value(), record.info.cgroup);
}

Configuration read_configuration(bool only_settings) {
  auto configuration = with_second_try(
      [&] { return Worker(Role::kFiles).ask<Configuration>(ConfigurationRequest{only_settings}); });
  keep_copies(configuration);
  return configuration;
}

void release_admin_layers() {
  std::vector<Fd> switches = open_foreign_maps("oversight");
  if (Objects maps = open_pins(kMapSet); !maps.empty()) switches.push_back(std::move(maps.at("oversight")));
  if (switches.empty()) {
    throw Error(
        "no guardrail or attachment is in force now",
        fmt::format("To keep guardrails and attachments off from the start, boot with {}.", kBootOption));
  }
  for (const Fd& map : switches) AdminSwitch(map.get()).set(CORDON_RELEASED);
  publish_launch_rules({});
  fmt::print("{}; sandboxes keep their own policies\n", kReleased);
}

Administration::Administration(Daemon& daemon, Adoption& adoption, Attachments& attachments)
    : daemon_(daemon),
      adoption_(adoption),
      attachments_(attachments),
      switch_(daemon.programs.map("oversight")) {
  for (const Fd& earlier : open_foreign_maps("oversight")) {
    if (switch_.state() == CORDON_AS_BOOTED) switch_.set(AdminSwitch(earlier.get()).state());
  }
  if (switch_.state() == CORDON_AS_BOOTED && was_booted_released()) switch_.set(CORDON_RELEASED);
}

void Administration::follow_release() {
  if (is_released_ || switch_.state() != CORDON_RELEASED) return;
  set_guardrails(daemon_, {});
  publish_launch_rules({});
  attachments_.remove_all("released");
  is_released_ = true;
  log(LOG_WARNING, "{}", kReleased);
  daemon_.dispatcher.announce(notice(kReleaseOp, kReleased));
}

void Administration::load() {
  const std::lock_guard loading(loading_);
  follow_release();
  Configuration configuration = read_configuration(is_released_);
  std::vector<std::string>& problems = configuration.problems;
  daemon_.recorder.configure(configuration.settings);
  if (!is_released_) {
    set_guardrails(daemon_, configuration.guardrails);
    try {
      publish_launch_rules(configuration.guardrails.launch_rules);
    } catch (const std::exception& error) {
      problems.push_back(fmt::format("the guardrails' [env] is not in force: {}", error.what()));
    }
    attachments_.declare(configuration.attachments);
  }
  for (const std::string& problem : problems) {
    log(LOG_ERR, "{}", problem);
    daemon_.dispatcher.announce(notice(kProblemOp, problem));
  }
  const std::lock_guard lock(mutex_);
  file_problems_ = std::move(problems);
  next_metrics_ = Clock::time_point();
}

std::vector<std::string> Administration::reload() {
  std::unique_lock loading(loading_);
  // What was lifted must have gone before the switch is turned back.
  follow_release();
  if (is_released_.exchange(false)) switch_.set(CORDON_RESUMED);
  loading.unlock();
  load();
  auto [status, report] = inspect();
  // An earlier failure may have been mended.
  if (write_metrics(report.metrics)) std::tie(status, report) = inspect();
  daemon_.dispatcher.announce(notice(kChangeOp, "reloaded: " + report.summary));
  return status.problems;
}

std::string Administration::attach(AdminPolicy policy) {
  const std::lock_guard loading(loading_);
  follow_release();
  if (is_released_) throw Error(kReleased, "Mend the policies in /etc/cordon, and run `cordon reload`.");
  return attachments_.attach(std::move(policy));
}

std::pair<Status, HealthReport> Administration::inspect() {
  Status status;
  Health health{.is_released = switch_.state() == CORDON_RELEASED};
  {
    const std::lock_guard lock(mutex_);
    status.problems = file_problems_;
    health.is_proven = proof_failure_.empty();
    health.tried_us = proof_tried_us_;
    if (!health.is_proven) status.problems.push_back("enforcement is not proven: " + proof_failure_);
    if (!metrics_failure_.empty()) status.problems.push_back(metrics_failure_);
  }
  if (health.is_released) status.problems.emplace_back(kReleased);
  const auto guardrails = daemon_.guardrails.load();
  for (const AdminPolicy& policy : guardrails->policies)
    status.layers.push_back({std::string(kGuardrailPrefix) + policy.name, policy.audit, policy.hash});
  attachments_.describe(status);
  adoption_.describe(status);
  size_t behind = 0;
  for (const SandboxPtr& sandbox : daemon_.registry.all()) {
    if (!sandbox->record.info.is_attachment) health.sandboxes[sandbox->revision()->facts.hash]++;
    health.containers += sandbox->is_container() ? 1 : 0;
    behind += lacks_guardrails(daemon_, *sandbox) ? 1 : 0;
  }
  if (behind != 0)
    status.problems.push_back(
        fmt::format("{} sandboxes still have their earlier guardrails; cordond's log says why", behind));
  health.totals = daemon_.recorder.totals();
  for (const auto& [output, failure] : health.totals.failures) {
    if (!failure.empty())
      status.problems.push_back(fmt::format("events are not being written ({}): {}", output, failure));
  }
  health.layers = status.layers;
  health.problems = status.problems.size();
  // By the worker that compiles the proof, which runs anyway.
  auto report = with_second_try(
      [&] { return daemon_.workers.borrow(Role::kRules, kAttachmentsOwner)->ask<HealthReport>(health); });
  status.metrics = report.metrics;
  return {std::move(status), std::move(report)};
}

Status Administration::status() { return inspect().first; }

void Administration::beat() {
  std::string failure;
  try {
    if (last_beat_) prove(daemon_);  // The first was made at the start.
  } catch (const std::exception& error) {
    failure = error.what();
    log(LOG_ERR, "enforcement is not proven: {}", failure);
  }
  last_beat_ = Clock::now();
  {
    const std::lock_guard lock(mutex_);
    proof_failure_ = failure;
    proof_tried_us_ = now_us();
    next_metrics_ = Clock::time_point();
  }
  const HealthReport report = inspect().second;
  Event heartbeat = notice(kHeartbeatOp, report.summary);
  heartbeat.is_proven = failure.empty();
  heartbeat.policy = report.hash;
  daemon_.dispatcher.announce(heartbeat);
}

bool Administration::write_metrics(const std::string& metrics) {
  std::string failure;
  try {
    if (const std::string path = daemon_.recorder.settings()->metrics_file; !path.empty())
      replace_file(path, metrics, 0644);
  } catch (const Error& error) {
    failure = fmt::format("the metrics are not being written: {}", error.what());
  }
  const std::lock_guard lock(mutex_);
  return std::exchange(metrics_failure_, failure) != failure;
}

void Administration::tick() {
  if (const std::unique_lock loading(loading_, std::try_to_lock); loading) follow_release();
  adoption_.sweep();
  daemon_.workers.retire_idle();
  if (!last_beat_ || Clock::now() - *last_beat_ >= daemon_.recorder.settings()->heartbeat) beat();
  if (Clock::now() < next_metrics_.load()) return;
  next_metrics_ = Clock::now() + std::chrono::seconds(10);
  write_metrics(status().metrics);
}

}  // namespace cordon
