#include "events/summary.h"

#include <fmt/ranges.h>

#include "base/paths.h"
#include "base/text.h"
#include "events/folding.h"
#include "events/text_writer.h"

namespace cordon {
namespace {

constexpr size_t kMaxKept = 1000;
constexpr size_t kMaxHints = 25;
constexpr size_t kMaxShownPerHint = 3;

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

bool Summary::add(const Event& event) {
  if (event.op == kLostOp) {
    lost_ += event.count;
    return false;
  }
  if (event.decision == CORDON_DECISION_ALLOW) {
    if (event.reason != CORDON_RECORDED && !event.is(CORDON_OP_REMOVE)) add_protected(event.blamed());
    return false;
  }
  if (event.quiet || event.is_question()) return false;
  if (event.op == kLimitOp) return limits_.insert(printable(event.rule)).second;
  (event.decision == CORDON_DECISION_DENY ? refused_ : audited_) += event.count;
  const std::string action = describe_action(event);
  if (const auto known = positions_.find(action); known != positions_.end()) {
    items_[known->second].count += event.count;
    return false;
  }
  if (items_.size() < kMaxKept) {
    positions_.emplace(action, items_.size());
    items_.push_back({action, event.count});
    hints_.push_back(hint_for(event));
  }
  return true;
}

// A folder stands for all that is in it.
void Summary::add_protected(const std::string& path) {
  for (std::string above = path; above.starts_with('/') && above != "/"; above = parent_path(above)) {
    if (protected_paths_.contains(above)) return;
  }
  if (protected_paths_.size() < kMaxKept) {
    protected_paths_.insert(path);
  } else {
    has_more_protected_ = true;
  }
}

std::string Summary::refusals_text() const {
  std::string text;
  uint64_t not_shown = refused_ + audited_;
  const std::vector<Fold> folds = fold_hints(hints_);
  for (const Fold& fold : std::span(folds).first(std::min(folds.size(), kMaxHints))) {
    uint64_t more = 0;
    for (size_t index = 0; index < fold.members.size(); index++) {
      const Item& item = items_[fold.members[index]];
      not_shown -= item.count;
      if (index < kMaxShownPerHint) {
        text += fmt::format("  {}{}\n", item.action, item.count > 1 ? fmt::format(" x{}", item.count) : "");
      } else {
        more += item.count;
      }
    }
    if (more > 0) text += fmt::format("  and {} more like these\n", more);
    text += fmt::format("      {}\n", fold.advice);
  }
  if (not_shown > 0) text += fmt::format("  and {} more; --events FILE keeps them all\n", not_shown);
  return text;
}

std::string Summary::text() const {
  std::vector<std::string> totals;
  if (refused_ > 0) totals.push_back("refused " + counted(refused_, "operation"));
  if (audited_ > 0) totals.push_back("would have refused " + counted(audited_, "operation"));
  if (lost_ > 0) totals.push_back(counted(lost_, "event") + " came too fast to report");
  std::string text = totals.empty() ? "" : fmt::format("cordon: {}\n", fmt::join(totals, "; "));
  text += refusals_text();

  for (const std::string& limit : limits_)
    text += fmt::format("cordon: the command reached a limit: {}\n", limit);
  if (!protected_paths_.empty()) {
    text += "cordon: the command wrote files that programs outside the sandbox may run or obey:\n";
    for (const std::string& path : protected_paths_) text += fmt::format("  {}\n", printable(path));
    if (has_more_protected_) text += "  and more; --events FILE keeps them all\n";
  }
  if (!removed_variables_.empty()) {
    text += printable(fmt::format("cordon: removed from the environment: {} (keep one with --keep-env NAME)",
                                  fmt::join(removed_variables_, ", "))) +
            "\n";
  }
  return text;
}

}  // namespace cordon
