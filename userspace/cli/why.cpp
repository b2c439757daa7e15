#include <fmt/core.h>

#include <map>

#include "automaton/explain.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/connection.h"
#include "client/privileges.h"

namespace cordon {
namespace {

bool is_confined() { return read_file("/proc/self/cgroup").find("/cordon-") != std::string::npos; }

// Innermost first. Inside a sandbox, a question with no policy is about that sandbox.
std::vector<Description::Layer> layers_to_ask(const PolicyChoice& choice, const std::string& name) {
  const bool has_choice = !choice.names.empty() || !choice.flags.empty();
  if (has_choice && !name.empty())
    throw Error("--name asks about a running sandbox's own rules", "Leave out -p and the rules.");
  std::vector<Description::Layer> layers;
  if (std::optional<Channel> channel =
          name.empty() ? (is_confined() ? try_connect() : std::nullopt) : connect_to_daemon()) {
    layers = ask<Description>(*channel, DescribeRequest{name}).layers;
  }
  become_invoking_user();
  if (has_choice || layers.empty())
    layers.insert(layers.begin(), {"", false, load_policy(choice, Context::of_this_process()).rules});
  return layers;
}

std::string resolve_target(Question question, std::string target) {
  if (question == Question::kConnect || (question == Question::kUnix && target.starts_with('@')))
    return target;
  const Context context = Context::of_this_process();
  if (question == Question::kExec && target.find('/') == std::string::npos)
    target = find_on_path(target, X_OK).value_or(target);
  if (target == "~" || target.starts_with("~/")) target = context.homes.front() + target.substr(1);
  return resolve_links(target.starts_with('/') ? target : join_path(context.folder, target)).back();
}

std::string_view ownership_note(const Answer& answer) {
  if (answer.reason == CORDON_PROTECTED_NAME) {
    return "it is allowed if it, or for a new one its folder, is the sandbox's own";
  }
  return "it is allowed if it is the sandbox's own";
}

}  // namespace

int why_command(const Arguments& arguments) {
  const std::string& question = arguments.question;
  static const std::map<std::string, Question> questions = {{"read", Question::kRead},
                                                            {"write", Question::kWrite},
                                                            {"exec", Question::kExec},
                                                            {"connect", Question::kConnect},
                                                            {"unix", Question::kUnix}};
  std::vector<Description::Layer> layers = layers_to_ask(arguments.choice, arguments.name);
  const std::string resolved = resolve_target(questions.at(question), arguments.target);
  std::string reasons;
  bool allowed = true;
  for (Description::Layer& layer : layers) {
    const Policy policy{std::move(layer.rules)};
    const Answer answer =
        Explainer(policy, MountTable::of_this_process()).ask(questions.at(question), resolved);
    const bool only_audits = !answer.allowed && layer.audit && answer.reason < CORDON_FIRST_FIXED_REASON;
    allowed &= answer.allowed || only_audits;
    const std::string cause =
        answer.rule != nullptr ? answer.rule->label() : std::string(describe_reason(answer.reason));
    reasons += fmt::format("  {}{}{}\n", layer.name.empty() ? "" : layer.name + ": ", printable(cause),
                           only_audits ? " (only reported, because of --audit)" : "");
    if (!answer.note.empty()) reasons += fmt::format("  {}\n", answer.note);
    if (answer.ownership_decides && !only_audits)
      reasons += fmt::format("  ownership decides: {}\n", ownership_note(answer));
  }
  fmt::print("{}: {} {}\n{}", allowed ? "allowed" : "refused", question, printable(resolved), reasons);
  return allowed ? 0 : 1;
}

}  // namespace cordon
