#include "cli/bridge/bridged_commands.h"

#include <set>

#include "base/paths.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "cli/bridge/bridge.h"
#include "cli/launch.h"
#include "cli/srt_choice.h"
#include "cli/why.h"
#include "launch/change.h"
#include "launch/connection.h"
#include "launch/join.h"
#include "launch/privileges.h"
#include "policy/load/secret_entry.h"
#include "policy/model/addresses.h"
#include "policy/model/secret_shapes.h"

namespace cordon {
namespace {

// The command's variables choose no policy, and reach no program outside. Only secrets are taken from them.
void take_secrets(Context& context, const Policy& policy, const Environment& given) {
  std::set<std::string> named;
  for (const Rule& rule : policy.rules) {
    if (rule.kind != RuleKind::kCredential) continue;
    const SecretEntry secret = SecretEntry::parse(rule.text);
    named.insert({secret.variable, secret.aws_key_id, secret.aws_session_token});
    for (const SecretEntry::Origin& origin : secret.from) named.insert(origin.variable);
  }
  for (const auto& [name, value] : given) {
    if (named.contains(name) || is_secret_name(name)) context.variables[name] = value;
  }
}

bool can_be_found(const std::string& program, const Environment& variables) {
  if (program.find('/') != std::string::npos) return may_exist(program);
  if (!variables.contains("PATH")) return find_on_path(program, F_OK).has_value();
  const std::vector<std::string> folders =
      split(replace_all(":" + variables.at("PATH") + ":", "::", ":.:"), ':');
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return access((folder + "/" + program).c_str(), F_OK) == 0;
  });
}

// srt asks about nothing else. An address could be that of a service on this machine, which it never offers.
bool is_about_named_host(const Event& question) {
  return question.is(CORDON_OP_CONNECT) && question.grant.size() == 2 &&
         question.grant[1].find("://") == std::string::npos &&
         !parse_destination({.kind = RuleKind::kNetAllow, .pattern = question.grant[1]}).name.empty();
}

class BridgedCommand {
 public:
  explicit BridgedCommand(BridgeSocket& socket) : socket_(socket) {}

  int carry_out(const std::string& kind, const std::vector<std::string>& words) try {
    Bridge bridge(socket_);
    if (words.empty()) throw Error("no command was given");
    if (kind == "run") return run(bridge, words);
    if (kind == "exec") return join(bridge, words);
    if (kind == "srt") return run_for_srt(bridge, words);
    return explain(bridge.request(), words);
  } catch (const std::exception& error) {
    // There, the caller is a shell.
    if (kind == "srt") throw;
    const bool is_unavailable = kind != "why" && failing_ == FailureKind::kOther && !try_connect();
    socket_.send({{"error", failure_json(error, is_unavailable ? FailureKind::kUnavailable : failing_)}});
    socket_.flush(kForever);
    return kExitCordonFailed;
  }

 private:
  int run(Bridge& bridge, const std::vector<std::string>& command) {
    const BridgeRequest& request = bridge.request();
    Launch launch(false);
    failing_ = FailureKind::kPolicy;
    const PolicyChoice choice = request.choice(launch.context());
    Policy policy = launch.load(choice);
    failing_ = FailureKind::kNotFound;
    if (!can_be_found(command[0], request.variables.value_or(Environment())))
      throw Error(command[0] + ": command not found");
    failing_ = FailureKind::kOther;
    if (request.variables) take_secrets(launch.context(), policy, *request.variables);
    bridge.separate_terminal();
    RunOptions options = bridge.options_for(command);
    options.policies = choice.names;
    return bridge.conclude(launch.run(std::move(policy), options));
  }

  static int join(Bridge& bridge, const std::vector<std::string>& command) {
    start_daemon_if_root();
    become_invoking_user();
    bridge.separate_terminal();
    const Description sandbox = describe_sandbox(bridge.request().name);
    const auto on_start = [&](const Process& joined) {
      bridge.start(joined, sandbox.id, sandbox.layers.at(0).name);
    };
    return bridge.conclude({run_joined(sandbox.id, command, {bridge.has_own_terminal(), on_start}), true});
  }

  static int run_for_srt(Bridge& bridge, const std::vector<std::string>& command) {
    const BridgeRequest& request = bridge.request();
    // As in srt, relative paths start where the command was wrapped, wherever it is run.
    const Launch launch(false, request.callers_folder);
    const Imported imported = read_srt_settings(request.settings, "config", launch.context());
    print_warnings(imported.warnings);
    bridge.separate_terminal();
    bridge.is_wanted = [imported, &request](const Event& event) {
      if (event.is_question()) return is_about_named_host(event);
      return event.has_decision() && event.decision == CORDON_DECISION_DENY && !event.quiet &&
             !imported.hides(request.command_text, event.target);
    };
    bridge.on_settings = [context = launch.context()](const std::string& sandbox,
                                                      const std::string& text) mutable {
      context.may_follow = [](const auto&... /*link*/) { return true; };
      replace_policy(sandbox, srt_choice(read_srt_settings(text, "config", context)));
    };
    RunOptions options = bridge.options_for(command);
    options.policies = {"srt"};
    return bridge.conclude(launch.run(launch.load(srt_choice(imported)), options));
  }

  int explain(const BridgeRequest& request, const std::vector<std::string>& words) {
    failing_ = FailureKind::kPolicy;
    const PolicyChoice choice = request.choice(Context::of_this_process());
    const Verdict verdict = find_verdict(choice, request.name, words.at(0), words.at(1));
    socket_.send({{"verdict",
                   {{"allowed", verdict.is_allowed && verdict.is_decided},
                    {"target", verdict.target},
                    {"reasons", verdict.reasons}}}});
    socket_.flush(kForever);
    return 0;
  }

  BridgeSocket& socket_;
  FailureKind failing_ = FailureKind::kOther;  // what a failure would be just now
};

}  // namespace

int bridged_command(const std::vector<std::string>& words) try {
  if (words.size() < 2) throw Error("only Cordon's packages use --bridge");
  BridgeSocket socket(words[0]);
  return BridgedCommand(socket).carry_out(words[1], {words.begin() + 2, words.end()});
} catch (const std::exception& error) {
  print_error("cordon", error);
  return kExitCordonFailed;
}

}  // namespace cordon
