#include "worker/metrics.h"

#include <fmt/core.h>

#include "worker/policy_hash.h"

namespace cordon {
namespace {

// Labels are names that Cordon has checked, hashes and fixed words, so none needs escaping.
class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view help) {
    name_ = fmt::format("cordon_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    return *this;
  }
  void add(uint64_t value, std::string_view labels = "") {
    text_ += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

// Users choose their policies, and must not be able to make series without end.
std::map<std::string, size_t> commonest(const std::map<std::string, size_t>& sandboxes) {
  constexpr size_t kMaxSeries = 20;
  std::vector<std::pair<std::string, size_t>> sorted(sandboxes.begin(), sandboxes.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, size_t>::second);
  std::map<std::string, size_t> kept;
  for (const auto& [policy, count] : sorted) kept[kept.size() < kMaxSeries ? policy : "other"] += count;
  return kept;
}

const char* mode_of(const AdminLayerInfo& layer) {
  return layer.is_waiting ? "waiting" : (layer.audit ? "audit" : "enforce");
}

std::string format_metrics(const Health& health) {
  const EventTotals& totals = health.totals;
  Exposition metrics;
  metrics.family("build_info", "The version of cordond.").add(1, "version=\"" CORDON_VERSION "\"");
  metrics
      .family("enforcement_proven", "Whether a test sandbox got what its policy says, at the last heartbeat.")
      .add(health.is_proven ? 1 : 0);
  metrics.family("heartbeat_timestamp_seconds", "When that was.").add(health.tried_us / 1'000'000);
  metrics.family("released", "Whether root has lifted all guardrails and attachments.")
      .add(health.is_released ? 1 : 0);
  metrics.family("problems", "How many problems cordon doctor shows.").add(health.problems);
  metrics.family("policy_info", "Each guardrail and attachment, with its hash.");
  for (const AdminLayerInfo& layer : health.layers)
    metrics.add(
        1, fmt::format(R"(layer="{}",mode="{}",policy="{}")", layer.layer, mode_of(layer), layer.policy));
  metrics.family("sandboxes", "Running sandboxes, by the hash of their own policy.");
  for (const auto& [policy, count] : commonest(health.sandboxes))
    metrics.add(count, fmt::format(R"(policy="{}")", policy));
  metrics.family("containers", "How many of those are containers.").add(health.containers);
  metrics.family("events_total", "Events since cordond started.");
  for (const auto& [kind, count] : totals.events)
    metrics.add(count, fmt::format(R"(op="{}",decision="{}")", kind.first, kDecisionNames.at(kind.second)));
  metrics.family("events_lost_total", "Events that came too fast for cordond to read.").add(totals.lost);
  metrics.family("output_up", "Whether an output can be written.");
  for (const auto& [output, failure] : totals.failures)
    metrics.add(failure.empty() ? 1 : 0, fmt::format(R"(output="{}")", output));
  metrics.family("store_bytes", "The size of the stored events.").add(totals.store.bytes);
  metrics.family("store_removed_total", "Events that retention has removed since cordond started.")
      .add(totals.store.removed);
  return metrics.text();
}

std::string describe_health(const Health& health) {
  size_t running = 0;
  for (const auto& policy : health.sandboxes) running += policy.second;
  std::string text = fmt::format("enforcement is {}proven; sandboxes: {}; problems: {}",
                                 health.is_proven ? "" : "NOT ", running, health.problems);
  if (health.is_released) text += "; guardrails and attachments are RELEASED";
  for (const AdminLayerInfo& layer : health.layers)
    text += fmt::format("; {} {} {}", layer.layer, mode_of(layer), layer.policy);
  return text;
}

}  // namespace

HealthReport report_health(const Health& health) {
  std::vector<Rule> layers;
  layers.reserve(health.layers.size());
  for (const AdminLayerInfo& layer : health.layers)
    layers.push_back(
        {.text = fmt::format("{} {} {} {}", layer.layer, layer.audit, layer.cgroup, layer.policy),
         .source = 1});
  return {format_metrics(health), describe_health(health), hash_of(layers)};
}

}  // namespace cordon
