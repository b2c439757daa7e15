#include "cli/answer.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/saving.h"
#include "launch/answering.h"
#include "launch/change.h"
#include "launch/privileges.h"
#include "policy/model/glob.h"

namespace cordon {
namespace {

std::vector<Rule> rules_to_save(const Event& question, bool allows, const Description& sandbox) {
  std::vector<Rule> rules = parse_rule_flags(question.grant);
  if (rules.empty()) throw Error("an answer about one change cannot be saved", "Leave out --save.");
  if (allows) return rules;
  static const std::map<RuleKind, RuleKind> kOpposites = {{RuleKind::kRead, RuleKind::kDeny},
                                                          {RuleKind::kWrite, RuleKind::kReadOnly},
                                                          {RuleKind::kNetAllow, RuleKind::kNetDeny},
                                                          {RuleKind::kHttpAllow, RuleKind::kHttpDeny}};
  for (Rule& rule : rules) {
    const auto opposite = kOpposites.find(rule.kind);
    if (opposite == kOpposites.end()) throw Error("no rule can save this refusal", "Leave out --save.");
    if (is_path_rule(rule.kind) && covers(rule.text, sandbox.folder))
      throw Error("saving this refusal would shut the working directory too", "Leave out --save.");
    rule.kind = opposite->second;
  }
  return rules;
}

}  // namespace

std::vector<std::string> give_answer(const Event& question, const AnswerRequest& answer) {
  if (!answer.saves) return send_answer(question, answer);
  const Description sandbox = describe_sandbox(question.sandbox_id);
  std::vector<std::string> lines;
  const Saving saving = save_rules(rules_to_save(question, answer.allows, sandbox), sandbox,
                                   [&] { lines = send_answer(question, answer); });
  lines.push_back(saving.place);
  for (const auto* more : {&saving.notes, &saving.warnings})
    lines.insert(lines.end(), more->begin(), more->end());
  return lines;
}

int answer_command(const Arguments& arguments) {
  // Root must not write where a user's links lead.
  if (arguments.save) become_invoking_user();
  const AnswerRequest answer{
      .allows = arguments.question == "allow", .once = arguments.once, .saves = arguments.save};
  for (const std::string& line : give_answer(open_question(arguments.target), answer))
    fmt::print(stderr, "cordon: {}\n", printable(line));
  return 0;
}

}  // namespace cordon
