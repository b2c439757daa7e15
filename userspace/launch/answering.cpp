#include "launch/answering.h"

#include <fmt/core.h>

#include <fstream>

#include "base/accounts.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "policy/model/addresses.h"
#include "policy/resolve/writable_places.h"

namespace cordon {
namespace {

std::string name_and_number(pid_t pid) {
  std::string name;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), name);
  return fmt::format("{}[{}]", name, pid);
}

}  // namespace

std::string describe_caller() {
  const std::optional<Account> account = find_account(geteuid());
  return fmt::format("{}, from {} under {}", account ? account->name : fmt::format("user {}", geteuid()),
                     name_and_number(getpid()), name_and_number(getppid()));
}

Event open_question(const std::string& id) {
  Channel channel = connect_to_daemon();
  return ask<Event>(channel, QuestionRequest{id});
}

std::vector<std::string> send_answer(const Event& question, AnswerRequest answer) {
  if (answer.allows && answer.once && question.is(CORDON_OP_LISTEN))
    throw Error("visitors cannot be let in just once", "Allow them for this run, or refuse.");
  std::vector<Rule> rules = parse_rule_flags(answer.allows ? question.grant : std::vector<std::string>());
  for (Rule& rule : rules) {
    rule.pattern = rule.text;
    rule.origin = answer.once ? kBriefOrigin : kAnswerOrigin;
  }
  std::vector<std::string> warnings;
  if (!rules.empty() && rules[0].kind == RuleKind::kWrite && !question.container)
    remember_writable_places({rules}, context_of(describe_sandbox(question.sandbox_id)));
  // A rule by name brings the caller's proxy with it, of which cordond knows nothing.
  answer.is_added =
      !rules.empty() && rules[0].kind == RuleKind::kNetAllow && !parse_destination(rules[0]).name.empty();
  if (answer.is_added) warnings = add_rules(question.sandbox_id, rules);
  answer.id = question.question_id();
  answer.caller = describe_caller();
  Channel channel = connect_to_daemon();
  ask<Done>(channel, answer);
  return warnings;
}

}  // namespace cordon
