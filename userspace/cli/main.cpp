#include <fcntl.h>

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "client/confined_process.h"

namespace cordon {
namespace {

constexpr int kExitTrouble = 2;

struct Arguments {
  PolicyChoice choice;
  RunOptions run;
  std::string name;
  std::string question;
  std::string target;
  bool dry_run = false;
  bool json = false;
  bool fix = false;
};

// Each use of the option takes exactly one word, so that the command is never swallowed.
CLI::Option* repeatable(CLI::Option* option, const char* value_name) {
  return option->type_name(value_name)->allow_extra_args(false);
}

void add_policy_options(CLI::App& command, PolicyChoice& choice) {
  struct Flag {
    const char* name;
    RuleKind kind;
    const char* value;
    const char* help;
  };
  repeatable(
      command.add_option("-p,--policy", choice.names, "A policy file, or a preset: base, workspace, open"),
      "POLICY");
  for (const Flag& flag :
       {Flag{"--read", RuleKind::kRead, "PATH", "Allow reading, listing and running"},
        Flag{"--write", RuleKind::kWrite, "PATH", "Also allow creating, changing and removing"},
        Flag{"--deny", RuleKind::kDeny, "PATH", "Refuse all access"},
        Flag{"--net", RuleKind::kNetAllow, "DEST", "Allow an address, as in 10.0.0.0/8:443, or *"},
        Flag{"--listen", RuleKind::kNetListen, "ADDRESS", "Let other machines in, as in 0.0.0.0:8080"},
        Flag{"--unix", RuleKind::kUnixConnect, "PATH", "Allow a unix socket, or @NAME"},
        Flag{"--keep-env", RuleKind::kEnvKeep, "VAR", "Keep a variable that the policy removes"}}) {
    command.add_option(flag.name, flag.help)
        ->type_name(flag.value)
        ->expected(1)
        ->take_all()
        ->each([&choice, flag](const std::string& text) {
          choice.flags.push_back({.kind = flag.kind, .text = text, .origin = flag.name});
        });
  }
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App* run =
      app.add_subcommand("run", "Run a command under a policy: cordon run [OPTIONS] [--] COMMAND...");
  add_policy_options(*run, arguments.choice);
  run->add_flag("--audit", arguments.run.audit, "Report what the policy would refuse, and let it through");
  run->add_option("--name", arguments.run.name, "The sandbox's name")->type_name("NAME");
  run->add_option("--events", arguments.run.events_file, "Write every event to this file, as JSON lines")
      ->type_name("FILE");
  repeatable(run->add_option("--keep-fd", arguments.run.kept_descriptors, "Pass this descriptor on too"),
             "N");
  run->add_flag("--quiet", arguments.run.quiet, "Print no refusals and no summary");
  run->add_flag("--dry-run", arguments.dry_run, "Run nothing; print the resolved policy as JSON");

  CLI::App* why = app.add_subcommand("why", "Say whether a policy allows something, and by which rule");
  add_policy_options(*why, arguments.choice);
  why->add_option("--name", arguments.name, "Ask about this running sandbox")->type_name("NAME");
  why->add_option("operation", arguments.question)
      ->required()
      ->check(CLI::IsMember({"read", "write", "exec", "connect", "unix"}));
  why->add_option("target", arguments.target, "A path, ADDRESS:PORT, or @NAME")->required();

  app.add_subcommand("check", "Check a policy for errors and doubtful rules")
      ->add_option("policy", arguments.target, "A policy file or a preset")
      ->required();

  CLI::App* doctor =
      app.add_subcommand("doctor", "Prove that enforcement works here, or say what is missing");
  doctor->add_flag("--json", arguments.json, "Print JSON");
  doctor->add_flag("--fix", arguments.fix, "Add the missing boot option to GRUB");

  CLI::App* tail = app.add_subcommand("tail", "Show events as they happen");
  tail->add_flag("--json", arguments.json, "Print one JSON object a line");
  tail->add_option("name", arguments.name, "Only sandboxes of this name");

  app.add_subcommand("ps", "List the running sandboxes")->add_flag("--json", arguments.json, "Print JSON");
  app.add_subcommand("kill", "End a sandbox and all its processes")
      ->add_option("name", arguments.name, "Its name or id")
      ->required();
}

// Parsing stops at COMMAND, so CLI11 gets only what comes before it. Gives the index where it starts.
int find_command(CLI::App& run, int argc, char** argv) {
  int at = 2;
  while (at < argc && argv[at][0] == '-' && std::string_view(argv[at]) != "--") {
    const CLI::Option* option = run.get_option_no_throw(argv[at]);
    at += option != nullptr && option->get_items_expected_min() > 0 ? 2 : 1;
  }
  return std::min(at, argc);
}

int dispatch(const std::string& command, const Arguments& arguments) {
  if (command == "run") return run_command(arguments.choice, arguments.run, arguments.dry_run);
  if (command == "why")
    return why_command(arguments.choice, arguments.name, arguments.question, arguments.target);
  if (command == "check") return check_command(arguments.target);
  if (command == "doctor") return doctor_command(arguments.json, arguments.fix);
  if (command == "tail") return tail_command(arguments.name, arguments.json);
  return command == "ps" ? ps_command(arguments.json) : kill_command(arguments.name);
}

int parse_and_dispatch(int argc, char** argv, bool is_run) {
  Arguments arguments;
  CLI::App app("Confine a command and all its children with a file, network and socket policy.", "cordon");
  app.set_version_flag("--version", "cordon " CORDON_VERSION);
  app.require_subcommand(0, 1);
  add_commands(app, arguments);
  const int own_count = is_run ? find_command(*app.get_subcommand("run"), argc, argv) : argc;
  const int command_start =
      own_count + (own_count < argc && std::string_view(argv[own_count]) == "--" ? 1 : 0);
  arguments.run.command.assign(argv + command_start, argv + argc);
  try {
    app.parse(own_count, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw Error(error.what(),
                "See `cordon " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`.");
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return kExitTrouble;
  }
  return dispatch(app.get_subcommands().front()->get_name(), arguments);
}

// If a standard stream is closed, one of our own descriptors must not take its number.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) checked(open("/", O_PATH | O_CLOEXEC), "open /");
  }
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  const bool is_run = argc > 1 && std::string_view(argv[1]) == "run";
  try {
    cordon::occupy_closed_streams();
    return cordon::parse_and_dispatch(argc, argv, is_run);
  } catch (const std::exception& error) {
    cordon::print_error("cordon", error);
    return is_run ? cordon::kExitCordonFailed : cordon::kExitTrouble;
  }
}
