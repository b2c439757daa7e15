#include "cli/why.h"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "base/process.h"
#include "base/surroundings.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "base/user_files.h"
#include "base/volumes.h"
#include "cli/commands.h"
#include "compiler/explain.h"
#include "events/reasons.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/containers/container_view.h"
#include "launch/privileges.h"
#include "launch/screener.h"
#include "policy/load/admin_policy.h"

namespace cordon {
namespace {

std::vector<Description::Layer> guardrails_in_files() {
  std::vector<Description::Layer> layers;
  std::error_code none;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(join_path(kConfigurationFolder, kGuardrailsFolder), none)) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".toml" || path.filename().string().starts_with('.')) continue;
    const AdminPolicy policy = read_admin_policy(CORDON_GUARDRAIL, {path}).policy;
    layers.push_back(
        {std::string(kGuardrailPrefix) + path.stem().string(), policy.audit, policy.rules, CORDON_GUARDRAIL});
  }
  return layers;
}

// What would be over a run from here. With no cordond, its files must tell.
std::vector<Description::Layer> administrators_layers() {
  if (std::optional<Channel> channel = try_connect()) {
    channel->send(AdminLayersRequest{});
    if (std::optional<Message> reply = channel->receive(kForever);
        reply && std::holds_alternative<Description>(*reply))
      return std::get<Description>(std::move(*reply)).layers;
  }
  return guardrails_in_files();
}

// Innermost first. Inside a sandbox, a question with no policy is about that sandbox.
std::vector<Description::Layer> layers_to_ask(const PolicyChoice& choice, const std::string& name) {
  const bool has_choice = !choice.names.empty() || !choice.flags.empty() || !choice.imported.empty();
  if (has_choice && !name.empty())
    throw Error("--name asks about a running sandbox's own rules", "Leave out -p and the rules.");
  std::vector<Description::Layer> layers;
  if (std::optional<Channel> channel =
          name.empty() ? (seems_confined() ? try_connect() : std::nullopt) : connect_to_daemon()) {
    layers = ask<Description>(*channel, DescribeRequest{name}).layers;
  }
  const bool is_of_sandbox = !layers.empty();
  // Only root may look into a container.
  if (!is_of_sandbox || (layers[0].kind != CORDON_ATTACHMENT && layers[0].mounts_pid == 0))
    become_invoking_user();
  if (!is_of_sandbox) layers = administrators_layers();
  if (has_choice || !is_of_sandbox)
    layers.insert(layers.begin(), {"", false, load_policy(choice, Context::of_this_process()).rules});
  return layers;
}

Policy policy_of(Description::Layer& layer, const std::string& root, bool is_container = false) {
  if (layer.kind == CORDON_SANDBOX) return {std::move(layer.rules)};
  Viewpoint viewpoint{.root = root, .homes = every_home(root), .is_container = is_container};
  if (layer.kind == CORDON_GUARDRAIL) {
    viewpoint.claimed_homes = Context::of_this_process().homes;
    viewpoint.user = getuid();
  }
  return resolve_admin_policy(static_cast<cordon_kind>(layer.kind), {.rules = layer.rules}, viewpoint);
}

std::string resolve_target(Question question, std::string target, const std::string& root) {
  if (question == Question::kConnect || question == Question::kListen || question == Question::kVariable ||
      question == Question::kRequest || (question == Question::kUnix && target.starts_with('@')))
    return target;
  const Context context = Context::of_this_process();
  if (question == Question::kExec && target.find('/') == std::string::npos)
    target = find_on_path(target, X_OK).value_or(target);
  if (target == "~" || target.starts_with("~/")) target = context.homes.front() + target.substr(1);
  return resolve_links(absolute_path(context.folder, target), root).back();
}

std::string_view ownership_note(const Answer& answer) {
  if (answer.reason == CORDON_PROTECTED_NAME) {
    return "it is allowed if it, or for a new one its folder, is the sandbox's own";
  }
  return "it is allowed if it is the sandbox's own";
}

void screen(Answer& answer, const std::string& path, const Policy& policy) {
  const bool is_by_name = answer.screening == Answer::Screening::kByName;
  const std::optional<std::string> text = read_plain_file(path, kMaxScreenedBytes);
  if (const char* reason = text ? why_no_secret(path, *text, is_by_name, policy) : nullptr) {
    answer = {.allowed = true, .rule = answer.rule, .note = reason};
  } else {
    answer.note = is_by_name ? "it is allowed if git holds its very content"
                             : "it is allowed if no secret is found in it, or if git holds its very content";
  }
}

// The paths by which the innermost layer goes: the host's, or a container's.
struct PathView {
  PathView(const Description::Layer& layer, const std::string& name) : is_hosts(layer.mounts_pid == 0) {
    if (!is_hosts && layer.kind == CORDON_SANDBOX) {
      container.emplace(describe_sandbox(name));
      root = container->root();
      mountinfo = container->mountinfo();
      return;
    }
    const std::string process = is_hosts ? "/proc/self" : fmt::format("/proc/{}", layer.mounts_pid);
    root = is_hosts ? "" : process + "/root";
    mountinfo = read_file(process + "/mountinfo");
  }

  const bool is_hosts;
  std::optional<ContainerView> container;  // not for an attachment to one
  std::string root;
  std::string mountinfo;
};

void add_layers_answer(Verdict& verdict, Description::Layer& layer, const PathView& view, Question question,
                       bool is_alone) {
  Policy policy = policy_of(layer, view.root, view.container && layer.kind == CORDON_GUARDRAIL);
  // As in cordond, a guardrail knows a container's volumes by the host's paths too.
  const bool has_two_views = layer.kind == CORDON_GUARDRAIL && !view.is_hosts;
  if (has_two_views) std::ranges::move(policy_of(layer, "").rules, std::back_inserter(policy.rules));
  const MountTable mounts = MountTable::parse(
      has_two_views ? with_hosts_mounts(view.mountinfo, read_file("/proc/1/mountinfo")) : view.mountinfo);
  Answer answer =
      Explainer(policy, mounts, static_cast<cordon_kind>(layer.kind)).ask(question, verdict.target);
  if (answer.screening != Answer::Screening::kNone && view.is_hosts) screen(answer, verdict.target, policy);
  const bool is_fixed = CORDON_IS_FIXED(answer.reason);
  const bool only_audits = !answer.allowed && layer.audit && (layer.kind != CORDON_SANDBOX || !is_fixed);
  if (answer.allowed && answer.note.empty() && layer.kind != CORDON_SANDBOX && !is_alone) return;
  verdict.is_allowed &= answer.allowed || only_audits;
  const std::string cause =
      answer.rule != nullptr ? answer.rule->label() : std::string(describe_reason(answer.reason));
  const char* remark =
      layer.kind == CORDON_SANDBOX ? " (only reported, because of --audit)" : " (only reported)";
  verdict.reasons.push_back(fmt::format("{}{}{}", layer.name.empty() ? "" : layer.name + ": ",
                                        printable(cause), only_audits ? remark : ""));
  if (!answer.note.empty()) verdict.reasons.emplace_back(answer.note);
  if (answer.ownership_decides && !only_audits)
    verdict.reasons.push_back(fmt::format("ownership decides: {}", ownership_note(answer)));
}

}  // namespace

Verdict find_verdict(const PolicyChoice& choice, const std::string& name, const std::string& question,
                     const std::string& target) {
  static const std::map<std::string, Question> questions = {
      {"read", Question::kRead},       {"write", Question::kWrite},    {"exec", Question::kExec},
      {"connect", Question::kConnect}, {"listen", Question::kListen},  {"unix", Question::kUnix},
      {"env", Question::kVariable},    {"request", Question::kRequest}};
  if (!questions.contains(question))
    throw Error(fmt::format("\"{:.40}\" is no operation to ask about", question));
  std::vector<Description::Layer> layers = layers_to_ask(choice, name);
  const PathView view(layers.at(0), name);
  Verdict verdict{.target = resolve_target(questions.at(question), target, view.root)};
  for (Description::Layer& layer : layers) {
    if (layer.is_unknown) {
      verdict.is_decided = false;
      verdict.reasons.push_back(printable(layer.name) +
                                ": its record cannot be read, so its rules are unknown");
    } else {
      add_layers_answer(verdict, layer, view, questions.at(question), layers.size() == 1);
    }
  }
  return verdict;
}

int why_command(const Arguments& arguments) {
  if ((arguments.question == "request") != arguments.file.has_value())
    throw Error("only a request takes two words: its method and its URL",
                "Write it as in: cordon why request GET https://example.com/path");
  const auto [is_allowed, is_decided, target, reasons] =
      find_verdict(arguments.choice, arguments.name, arguments.question,
                   arguments.file ? upper_case(arguments.target) + " " + *arguments.file : arguments.target);
  fmt::print("{}: {} {}\n", is_allowed ? (is_decided ? "allowed" : "undecided") : "refused",
             arguments.question, printable(target));
  for (const std::string& reason : reasons) fmt::print("  {}\n", reason);
  return is_allowed ? (is_decided ? 0 : kExitTrouble) : 1;
}

}  // namespace cordon
