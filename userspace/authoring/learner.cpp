#include "authoring/learner.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/symlinks.h"
#include "base/text.h"
#include "base/utf8.h"
#include "base/wording.h"
#include "compiler/explain.h"
#include "events/advice.h"
#include "events/text_writer.h"
#include "policy/model/glob.h"
#include "policy/model/hazards.h"
#include "policy/model/host_name.h"

namespace cordon {
namespace {

using Use = TouchedPaths::Use;

constexpr size_t kMaxRefusals = 8;

}  // namespace

Learner::Learner(std::vector<std::string> extends, Context context)
    : extends_(std::move(extends)), context_(std::move(context)), paths_(context_) {
  for (const Rule& rule : load_policy({extends_}, context_).rules) {
    if (rule.kind == RuleKind::kProtect) protections_.push_back(rule.pattern);
  }
}

Learner::Learner(const std::string& base) : extends_{base}, paths_(TouchedPaths::of_container()) {}

Learner Learner::for_container(const std::string& base) { return Learner(base); }

PolicyChoice Learner::trial() const {
  Source additions{
      .rules = {{.kind = RuleKind::kNetAllow, .text = "learning.invalid:443", .origin = "learn"}}};
  // Through these the C library would look names up unseen, as it cannot under the new policy.
  for (const char* socket : {"/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve"})
    additions.rules.push_back({.kind = RuleKind::kDeny, .text = socket, .origin = "learn"});
  return {.names = extends_, .imported = {additions}};
}

void Learner::note_written(const std::string& path) {
  if (!paths_.was_made(parent_path(path)) && is_utf8(path) &&
      std::ranges::any_of(protections_,
                          [&path](const std::string& pattern) { return covers(pattern, path); })) {
    protected_files_.insert(path);
  }
}

bool Learner::hear_of_file(const Event& event) {
  if (event.truncated && !event.is(CORDON_OP_EXEC)) return false;
  if (event.reason == CORDON_WIDENS || !event.target.starts_with('/')) return false;
  if (event.is(CORDON_OP_READ) || event.is(CORDON_OP_EXEC)) {
    paths_.add(event.target, Use::kRead);
    return true;
  }
  if (event.is(CORDON_OP_CREATE)) paths_.add(event.target, Use::kMake);
  if (event.is(CORDON_OP_REMOVE) || event.is(CORDON_OP_RENAME)) paths_.add(event.target, Use::kRemove);
  if (event.is(CORDON_OP_WRITE) || event.is(CORDON_OP_ATTR) || event.is(CORDON_OP_LINK) ||
      event.is(CORDON_OP_IOCTL))
    paths_.add(event.target, Use::kChange);
  note_written(event.target);
  if (!event.destination.empty()) {
    paths_.add(event.destination, Use::kMake);
    note_written(event.destination);
  }
  return true;
}

void Learner::hear_of_host(const Event& event) {
  const std::string& target = event.target;
  const std::optional<std::string> name = normal_name(event.name);
  if (!name || event.reason == CORDON_BARRED_ADDRESS || event.reason == CORDON_NAMELESS) {
    const bool is_local = target.starts_with("127.0.0.1:") || target.starts_with("[::1]:");
    sockets_.emplace(RuleKind::kNetAllow, is_local ? "localhost" + target.substr(target.rfind(':')) : target);
    return;
  }
  const size_t host = target.find("://") == std::string::npos ? 0 : target.find("://") + 3;
  sockets_.emplace(
      RuleKind::kNetAllow,
      target.substr(0, host) + *name + (target.starts_with("icmp") ? "" : target.substr(target.rfind(':'))));
  reached_names_.insert(*name);
}

bool Learner::hear(const Event& event) {
  if (event.op == kLostOp) lost_ += event.count;
  if (event.op == kLostOp || event.quiet || event.decision == CORDON_DECISION_ALLOW) return true;
  if (event.decision == CORDON_DECISION_AUDIT && event.layer != kOwnLayer) return true;
  if (event.decision == CORDON_DECISION_AUDIT) {
    if (event.is(CORDON_OP_RESOLVE) && normal_name(event.target)) {
      resolved_names_.insert(*normal_name(event.target));
      return false;
    }
    if (event.is(CORDON_OP_CONNECT)) {
      hear_of_host(event);
      return false;
    }
    if (const std::string rule = rule_for_request(event.method(), event.target);
        !rule.empty() && !event.truncated) {
      sockets_.emplace(RuleKind::kHttpAllow, rule);
      return false;
    }
    if (event.is(CORDON_OP_LISTEN) || (event.is(CORDON_OP_UNIX) && is_utf8(event.target))) {
      const bool listens = event.is(CORDON_OP_LISTEN);
      sockets_.emplace(
          listens ? RuleKind::kNetListen : RuleKind::kUnixConnect,
          listens ? event.target : replace_all(escape_glob(event.target), std::string_view("\0", 1), "?"));
      return false;
    }
    if ((event.op.starts_with("file.") || event.is(CORDON_OP_EXEC)) && hear_of_file(event)) return false;
  }
  if (refusals_.size() < kMaxRefusals)
    refusals_.insert(fmt::format("{} ({})", describe_action(event), event.rule));
  return true;
}

std::string Learner::rule_for(const std::string& pattern) const {
  if (!pattern.starts_with('/') || paths_.are_a_containers()) return pattern;
  const std::string home = escape_glob(resolve_links(context_.homes.front()).back());
  const std::string folder = escape_glob(context_.folder);
  // An agent's socket has another name at each log-in.
  if (const auto agent = context_.variables.find("SSH_AUTH_SOCK");
      agent != context_.variables.end() && agent->second.starts_with('/') &&
      pattern == escape_glob(resolve_links(agent->second).back())) {
    return "${SSH_AUTH_SOCK}";
  }
  if (const auto rest = path_beneath(pattern, folder); rest && !path_beneath(home, folder)) {
    return rest->empty()
               ? "."
               : (rest->find_first_of("~!@") == 1 ? "." + std::string(*rest) : std::string(rest->substr(1)));
  }
  const auto rest = path_beneath(pattern, home);
  return rest && home != "/" ? "~" + std::string(*rest) : pattern;
}

void Learner::add_grant(Lesson& lesson, RuleKind kind, const std::string& pattern,
                        std::string_view risk) const {
  if (const std::string_view hazard = hazard_of({.kind = kind, .pattern = pattern}); !hazard.empty())
    risk = hazard;
  const std::string rule = rule_for(pattern);
  if (risk.empty() && kind == RuleKind::kNetListen) risk = "other machines can connect to it";
  if (risk.empty() && kind == RuleKind::kUnixConnect)
    risk = "a program outside the sandbox does what is asked there";
  if (risk.empty() && kind == RuleKind::kWrite && !paths_.are_a_containers() &&
      (rule.starts_with('/') || rule.starts_with('~')) && !rule.starts_with("/dev/"))
    risk = "it is outside the project, where other programs may rely on it";
  lesson.draft.add(kind, rule, risk.empty() ? "" : fmt::format("RISK: {}", risk));
  if (!risk.empty())
    lesson.warnings.push_back(
        fmt::format("{} {} is risky: {}", kRuleKeys.at(static_cast<size_t>(kind)), rule, risk));
}

// Only a grant that spells it out lifts a protection.
void Learner::add_protected_files(Lesson& lesson) const {
  if (protected_files_.empty()) return;
  Source learned;
  for (const PolicyText::Entry& entry : lesson.draft.entries) learned.rules.push_back(entry.rule);
  const Policy policy = load_policy({.names = extends_, .imported = {learned}}, context_);
  const Explainer explainer(policy, MountTable::of_this_process());
  for (const std::string& path : protected_files_) {
    if (explainer.ask(Question::kWrite, path).reason != CORDON_PROTECTED_NAME) continue;
    std::erase_if(lesson.draft.entries, [&](const PolicyText::Entry& entry) {
      return entry.rule.text == rule_for(escape_glob(path));
    });
    add_grant(lesson, RuleKind::kWrite, escape_glob(path), "programs outside the sandbox run or obey it");
  }
}

Learner::Lesson Learner::conclude(const std::vector<std::string>& command, int status) const {
  Lesson lesson{{.heading = {fmt::format("Learned from one run of: {:.200}", shell_words(command))},
                 .extends = extends_}};
  if (status != 0)
    lesson.warnings.push_back(
        fmt::format("the command ended with status {}, so it may need more than it got to", status));
  if (lost_ > 0)
    lesson.warnings.push_back(
        fmt::format("{} events came too fast to be seen; if something is refused, learn another policy with "
                    "-p and this one",
                    lost_));
  for (const std::string& refusal : refusals_) lesson.warnings.push_back("stays refused: " + refusal);
  lesson.draft.heading.insert(lesson.draft.heading.end(), lesson.warnings.begin(), lesson.warnings.end());

  for (const TouchedPaths::Grant& grant : paths_.grants())
    add_grant(lesson, grant.writes ? RuleKind::kWrite : RuleKind::kRead, grant.pattern,
              grant.is_wide ? "it covers all that is in that folder" : "");
  for (const auto& [kind, pattern] : sockets_) add_grant(lesson, kind, pattern);
  for (const std::string& name : resolved_names_) {
    if (!reached_names_.contains(name))
      lesson.draft.add(RuleKind::kNetAllow, name + ":443", "only looked up");
  }
  add_protected_files(lesson);
  return lesson;
}

}  // namespace cordon
