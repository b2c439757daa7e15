#include "daemon/administration.h"

#include <spdlog/spdlog.h>

#include "base/text.h"
#include "daemon/admin_files.h"
#include "policy/launch_rules.h"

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

}  // namespace

void release_oversight() {
  std::vector<Fd> switches = open_foreign_maps("oversight");
  if (Objects maps = open_pins(kMapSet); !maps.empty()) switches.push_back(std::move(maps.at("oversight")));
  if (switches.empty()) {
    throw Error(
        "no guardrail or attachment is in force now",
        fmt::format("To keep guardrails and attachments off from the start, boot with {}.", kBootOption));
  }
  for (const Fd& map : switches) Oversight(map.get()).set(CORDON_RELEASED);
  publish_launch_rules({});
  fmt::print("{}; sandboxes keep their own policies\n", kReleased);
}

Administration::Administration(Oversight oversight, const Registry& registry, Dispatcher& dispatcher,
                               Recorder& recorder, Keeper& keeper, Attachments& attachments,
                               std::function<void()> prove)
    : oversight_(oversight),
      registry_(registry),
      dispatcher_(dispatcher),
      recorder_(recorder),
      keeper_(keeper),
      attachments_(attachments),
      prove_(std::move(prove)) {
  for (const Fd& earlier : open_foreign_maps("oversight")) {
    if (oversight_.state() == CORDON_AS_BOOTED) oversight_.set(Oversight(earlier.get()).state());
  }
  if (oversight_.state() == CORDON_AS_BOOTED && was_booted_released()) oversight_.set(CORDON_RELEASED);
}

void Administration::follow_release() {
  if (is_released_ || oversight_.state() != CORDON_RELEASED) return;
  keeper_.set_guardrails(std::make_shared<const GuardrailSet>());
  publish_launch_rules({});
  attachments_.remove_all("released");
  is_released_ = true;
  spdlog::warn(kReleased);
  dispatcher_.announce(notice(kReleaseOp, kReleased));
}

std::vector<std::string> Administration::load() {
  const std::lock_guard loading(loading_);
  std::vector<std::string> problems;
  recorder_.configure(load_settings(problems));
  follow_release();
  if (!is_released_) {
    Declared guardrails = load_declared(CORDON_GUARDRAIL, problems);
    const auto set = std::make_shared<const GuardrailSet>(
        GuardrailSet{std::move(guardrails.policies), every_home(""), std::move(guardrails.fault)});
    keeper_.set_guardrails(set);
    try {
      publish_launch_rules(set->launch_rules());
    } catch (const std::exception& error) {
      problems.push_back(fmt::format("the guardrails' [env] is not in force: {}", error.what()));
    }
    attachments_.declare(load_declared(CORDON_ATTACHMENT, problems).policies);
  }
  for (const std::string& problem : problems) {
    spdlog::error("{}", printable(problem));
    dispatcher_.announce(notice(kProblemOp, problem));
  }
  std::unique_lock lock(mutex_);
  file_problems_ = std::move(problems);
  next_metrics_ = {};
  lock.unlock();
  return status().problems;
}

std::vector<std::string> Administration::reload() {
  std::unique_lock loading(loading_);
  // What was lifted must have gone before the switch is turned back.
  follow_release();
  if (is_released_.exchange(false)) oversight_.set(CORDON_RESUMED);
  loading.unlock();
  std::vector<std::string> problems = load();
  dispatcher_.announce(notice(kChangeOp, "reloaded: " + describe_health(inspect().second)));
  return problems;
}

std::string Administration::attach(AdminPolicy policy) {
  const std::lock_guard loading(loading_);
  follow_release();
  if (is_released_) throw Error(kReleased, "Mend the policies in /etc/cordon, and run `cordon reload`.");
  return attachments_.attach(std::move(policy));
}

std::pair<Status, Health> Administration::inspect() {
  Status status;
  Health health{.is_released = oversight_.state() == CORDON_RELEASED};
  {
    const std::lock_guard lock(mutex_);
    status.problems = file_problems_;
    health.is_proven = proof_failure_.empty();
    health.tried_us = proof_tried_us_;
    if (!health.is_proven) status.problems.push_back("enforcement is not proven: " + proof_failure_);
    if (!metrics_failure_.empty()) status.problems.push_back(metrics_failure_);
  }
  if (health.is_released) status.problems.emplace_back(kReleased);
  const auto guardrails = keeper_.guardrails();
  for (const AdminPolicy& policy : guardrails->policies)
    status.layers.push_back(
        {std::string(kGuardrailPrefix) + policy.name, policy.audit, hash_of(policy.rules)});
  attachments_.describe(status);
  keeper_.describe(status);
  size_t behind = 0;
  for (const SandboxPtr& sandbox : registry_.all()) {
    if (!sandbox->record.info.is_attachment) health.sandboxes[sandbox->revision()->hash]++;
    behind += keeper_.lacks_guardrails(*sandbox) ? 1 : 0;
  }
  if (behind != 0)
    status.problems.push_back(
        fmt::format("{} sandboxes still have their earlier guardrails; cordond's log says why", behind));
  const Recorder::Totals totals = recorder_.totals();
  for (const auto& [output, failure] : totals.failures) {
    if (!failure.empty())
      status.problems.push_back(fmt::format("events are not being written ({}): {}", output, failure));
  }
  health.layers = status.layers;
  health.problems = status.problems.size();
  status.metrics = format_metrics(health, totals);
  return {std::move(status), std::move(health)};
}

Status Administration::status() { return inspect().first; }

void Administration::beat() {
  std::string failure;
  try {
    if (last_beat_) prove_();  // The first was made at the start.
  } catch (const std::exception& error) {
    failure = error.what();
    spdlog::error("enforcement is not proven: {}", printable(failure));
  }
  last_beat_ = Clock::now();
  {
    const std::lock_guard lock(mutex_);
    proof_failure_ = failure;
    proof_tried_us_ = now_us();
    next_metrics_ = {};
  }
  const Health health = inspect().second;
  Event heartbeat = notice(kHeartbeatOp, describe_health(health));
  heartbeat.is_proven = health.is_proven;
  std::vector<Rule> layers;
  layers.reserve(health.layers.size());
  for (const AdminLayerInfo& layer : health.layers)
    layers.push_back(
        {.text = fmt::format("{} {} {} {}", layer.layer, layer.audit, layer.cgroup, layer.policy),
         .source = 1});
  heartbeat.policy = hash_of(layers);
  dispatcher_.announce(heartbeat);
}

void Administration::write_metrics() {
  std::unique_lock lock(mutex_);
  if (Clock::now() < next_metrics_) return;
  next_metrics_ = Clock::now() + std::chrono::seconds(10);
  lock.unlock();
  std::string failure;
  try {
    if (const std::string path = recorder_.settings()->metrics_file; !path.empty())
      replace_file(path, status().metrics, 0644);
  } catch (const Error& error) {
    failure = fmt::format("the metrics are not being written: {}", error.what());
  }
  lock.lock();
  metrics_failure_ = failure;
}

void Administration::tick() {
  if (const std::unique_lock loading(loading_, std::try_to_lock); loading) follow_release();
  if (!last_beat_ || Clock::now() - *last_beat_ >= recorder_.settings()->heartbeat) beat();
  write_metrics();
}

}  // namespace cordon
