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
  const bool has_choice = !choice.names.empty() || !choice.flags.empty();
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

}  // namespace

int why_command(const Arguments& arguments) {
  const std::string& question = arguments.question;
  static const std::map<std::string, Question> questions = {
      {"read", Question::kRead},       {"write", Question::kWrite},    {"exec", Question::kExec},
      {"connect", Question::kConnect}, {"listen", Question::kListen},  {"unix", Question::kUnix},
      {"env", Question::kVariable},    {"request", Question::kRequest}};
  if ((question == "request") != arguments.file.has_value())
    throw Error("only a request takes two words: its method and its URL",
                "Write it as in: cordon why request GET https://example.com/path");
  const std::string target =
      arguments.file ? upper_case(arguments.target) + " " + *arguments.file : arguments.target;
  std::vector<Description::Layer> layers = layers_to_ask(arguments.choice, arguments.name);
  // A container, or an attachment to one, goes by its own paths.
  const std::string process =
      layers.at(0).mounts_pid != 0 ? fmt::format("/proc/{}", layers[0].mounts_pid) : "";
  std::optional<ContainerView> view;
  if (!process.empty() && layers[0].kind == CORDON_SANDBOX) view.emplace(describe_sandbox(arguments.name));
  std::string root = process.empty() ? "" : process + "/root";
  if (view) root = view->root();
  const std::string mountinfo =
      view ? view->mountinfo() : read_file((process.empty() ? "/proc/self" : process) + "/mountinfo");
  const std::string resolved = resolve_target(questions.at(question), target, root);
  std::string reasons;
  bool allowed = true;
  bool is_decided = true;
  for (Description::Layer& layer : layers) {
    if (layer.is_unknown) {
      is_decided = false;
      reasons +=
          fmt::format("  {}: its record cannot be read, so its rules are unknown\n", printable(layer.name));
      continue;
    }
    Policy policy = policy_of(layer, root, view && layer.kind == CORDON_GUARDRAIL);
    // As in cordond, a guardrail knows a container's volumes by the host's paths too.
    const bool has_two_views = layer.kind == CORDON_GUARDRAIL && !process.empty();
    if (has_two_views) std::ranges::move(policy_of(layer, "").rules, std::back_inserter(policy.rules));
    const MountTable mounts = MountTable::parse(
        has_two_views ? with_hosts_mounts(mountinfo, read_file("/proc/1/mountinfo")) : mountinfo);
    Answer answer =
        Explainer(policy, mounts, static_cast<cordon_kind>(layer.kind)).ask(questions.at(question), resolved);
    if (answer.screening != Answer::Screening::kNone && process.empty()) screen(answer, resolved, policy);
    const bool is_fixed = CORDON_IS_FIXED(answer.reason);
    const bool only_audits = !answer.allowed && layer.audit && (layer.kind != CORDON_SANDBOX || !is_fixed);
    if (answer.allowed && answer.note.empty() && layer.kind != CORDON_SANDBOX && layers.size() > 1) continue;
    allowed &= answer.allowed || only_audits;
    const std::string cause =
        answer.rule != nullptr ? answer.rule->label() : std::string(describe_reason(answer.reason));
    reasons += fmt::format(
        "  {}{}{}\n", layer.name.empty() ? "" : layer.name + ": ", printable(cause),
        only_audits
            ? (layer.kind == CORDON_SANDBOX ? " (only reported, because of --audit)" : " (only reported)")
            : "");
    if (!answer.note.empty()) reasons += fmt::format("  {}\n", answer.note);
    if (answer.ownership_decides && !only_audits)
      reasons += fmt::format("  ownership decides: {}\n", ownership_note(answer));
  }
  fmt::print("{}: {} {}\n{}", allowed ? (is_decided ? "allowed" : "undecided") : "refused", question,
             printable(resolved), reasons);
  return allowed ? (is_decided ? 0 : kExitTrouble) : 1;
}

}  // namespace cordon
