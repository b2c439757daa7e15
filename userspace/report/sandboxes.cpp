#include "report/sandboxes.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/wording.h"
#include "report/html.h"

namespace cordon::reporting {
namespace {

constexpr size_t kMostKept = 5000;
// Agents start a sandbox for every command, and the dull ones must not crowd out a later refusal.
constexpr size_t kMostKeptWithTrouble = 10'000;
constexpr size_t kMostShown = 20;

uint64_t trouble_in(const Counts& counts) {
  return sum(counts.against_policy(), sum(counts.limits, counts.lost));
}

}  // namespace

void Sandboxes::add(const Event& event) {
  if (event.sandbox.empty() && event.sandbox_id.empty()) return;
  const Counts counts = Counts::of(event);
  const std::string id = shortened(event.sandbox_id);
  auto entry = by_id_.find(id);
  if (entry == by_id_.end()) {
    if (by_id_.size() >= (trouble_in(counts) != 0 ? kMostKeptWithTrouble : kMostKept)) {
      is_full_ = true;
      return;
    }
    entry = by_id_.emplace(id, Sandbox{.name = shortened(event.sandbox)}).first;
  }
  Sandbox& sandbox = entry->second;
  sandbox.is_attached |= event.is_attached;
  if (!sandbox.container) sandbox.container = event.container;
  sandbox.period.include(time_of(event));
  sandbox.counts.add(counts);
  if (event.is_notice()) sandbox.add_notice(event);
  if (event.is_attached && !event.is_confined && event.has_decision()) {
    sandbox.unconfined = sum(sandbox.unconfined, event.count);
  }
}

void Sandboxes::Sandbox::add_notice(const Event& event) {
  if (event.op == kStartOp) {
    command = shortened(shell_words(event.argv));
    place = shortened(event.target);
    uid = event.uid;
  }
  if (event.op == kChangeOp) policy_changes++;
  if (event.op == kEndOp) final_total = event.total;
  if (event.policy.empty()) return;
  if (time_of(event) < policy_period.first_us) first_policy = shortened(event.policy);
  if (time_of(event) >= policy_period.last_us) last_policy = shortened(event.policy);
  policy_period.include(time_of(event));
}

std::string Sandboxes::Sandbox::html(const std::string& id, const Period& whole) const {
  std::string facts;
  const auto add_fact = [&facts](std::string_view label, const std::string& markup) {
    facts += fmt::format("<dt>{}</dt><dd>{}</dd>", label, markup);
  };
  if (container)
    add_fact("Container", code(shortened(container.name)) + " " + code(container.id.substr(0, 12)));
  for (const auto& [label, value] : {std::pair{"Image", &container.image},
                                     {"Pod", &container.pod},
                                     {"Namespace", &container.pod_namespace}}) {
    if (!value->empty()) add_fact(label, code(shortened(*value)));
  }
  if (!command.empty()) add_fact("Command", code(command));
  if (!place.empty()) add_fact(is_attached ? "Cgroup" : "Folder", code(place));
  add_fact("Seen",
           fmt::format("from {} for {}{}{}", time_within(whole, period.first_us),
                       duration(period.last_us - period.first_us), uid ? fmt::format(", uid {}", *uid) : "",
                       final_total ? "" : "; no end is recorded"));
  add_fact("Policy", first_policy.empty() ? "not known" : code(first_policy));
  if (policy_changes != 0 || last_policy != first_policy) {
    add_fact("Changed to",
             code(last_policy) + detail(policy_changes > 1 ? counted(policy_changes, "change") : ""));
  }
  if (unconfined != 0) {
    add_fact("Unconfined",
             fmt::format("{} came from outside any Cordon sandbox", counted(unconfined, "event")));
  }
  if (final_total && *final_total > counts.total()) {
    add_fact("Partial", fmt::format("this page has {} of its {}", number(counts.total()),
                                    counted(*final_total, "event")));
  }
  return fmt::format("<article><header><b>{}</b> {} {}<span>{}</span></header><dl>{}</dl></article>\n",
                     text(name), code(id), is_attached ? badge("plain", "attachment") : "", badges(counts),
                     facts);
}

std::string Sandboxes::html(const Period& whole) const {
  if (by_id_.empty()) return note("No sandbox appears in these events.");
  std::vector<const decltype(by_id_)::value_type*> shown;
  shown.reserve(by_id_.size());
  for (const auto& entry : by_id_) shown.push_back(&entry);
  std::ranges::stable_sort(shown, {}, [](const auto* entry) {
    return std::pair(UINT64_MAX - trouble_in(entry->second.counts), entry->second.period.first_us);
  });
  shown.resize(std::min(shown.size(), kMostShown));
  std::ranges::stable_sort(shown, {}, [](const auto* entry) { return entry->second.period.first_us; });
  std::string markup;
  for (const auto* entry : shown) markup += entry->second.html(entry->first, whole);
  if (shown.size() == by_id_.size()) return markup;
  return markup +
         note(fmt::format("Left out: {}{}. Those with the most refusals and losses are shown.",
                          is_full_ ? "more than " : "", counted(by_id_.size() - shown.size(), "sandbox")));
}

}  // namespace cordon::reporting
