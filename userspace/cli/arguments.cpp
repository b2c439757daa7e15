#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace cordon {
namespace {

// Each use of the option takes exactly one word, so that the command is never swallowed.
CLI::Option* repeatable(CLI::Option* option, const char* value_name) {
  return option->type_name(value_name)->allow_extra_args(false);
}

class Parser {
 public:
  // Declaring every subcommand would be felt in a start.
  explicit Parser(std::string_view first_word) {
    app_.set_version_flag("--version", "cordon " CORDON_VERSION);
    app_.require_subcommand(0, 1);
    if (first_word != "exec") add_run_command();
    if (first_word == "run") return;
    add_exec_command();
    if (first_word == "exec") return;
    add_srt_command();
    if (first_word == "srt") return;
    add_question_commands();
    if (first_word == "answer") return;
    add_watching_commands();
    add_policy_commands();
    add_audit_commands();
    add_administration_commands();
  }

  Arguments parse(std::vector<std::string> words) {
    if (!words.empty() &&
        (words[0] == "run" || words[0] == "learn" || words[0] == "srt" || words[0] == "exec"))
      take_command(words);
    std::ranges::reverse(words);
    try {
      app_.parse(words);
    } catch (const CLI::Success& done) {
      return {.status = app_.exit(done)};
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      throw Error(error.what(),
                  "See `cordon " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`.");
    }
    if (arguments_.subcommand == nullptr) {
      std::fputs(app_.help().c_str(), stderr);
      arguments_.status = kExitTrouble;
    }
    return std::move(arguments_);
  }

 private:
  CLI::App& add(const char* name, int (*function)(const Arguments&), const char* help) {
    return *app_.add_subcommand(name, help)->callback([this, function] { arguments_.subcommand = function; });
  }

  CLI::Option* add_policies(CLI::App& command) {
    return repeatable(command.add_option("-p,--policy", arguments_.choice.names,
                                         "A policy file, or one of `cordon presets`"),
                      "POLICY");
  }

  void add_rules(CLI::App& command) {
    for (const RuleFlag& flag : kRuleFlags) {
      command.add_option(flag.name, flag.help)
          ->type_name(flag.value)
          ->expected(1)
          ->take_all()
          ->each([this, flag](const std::string& text) {
            arguments_.choice.flags.push_back({.kind = flag.kind, .text = text, .origin = flag.name});
          });
    }
  }

  static CLI::Option* add_text(CLI::App& command, const char* name, std::optional<std::string>& text,
                               const char* help) {
    return command.add_option_function<std::string>(
        name, [&text](const std::string& given) { text = given; }, help);
  }

  void add_run_command() {
    CLI::App& run =
        add("run", run_command, "Run a command under a policy: cordon run [OPTIONS] [--] COMMAND...");
    add_policies(run);
    add_rules(run);
    run.add_flag("--audit", arguments_.run.audit, "Report what the policy would refuse, and let it through");
    run.add_option("--name", arguments_.run.name, "The sandbox's name")->type_name("NAME");
    run.add_option("--events", arguments_.run.events_file, "Write every event to this file, as JSON lines")
        ->type_name("FILE");
    repeatable(run.add_option("--keep-fd", arguments_.run.kept_descriptors, "Pass this descriptor on too"),
               "N");
    run.add_flag("--quiet", arguments_.run.quiet, "Print no refusals and no summary");
    run.add_flag("--dry-run", arguments_.dry_run, "Run nothing; print the resolved policy as JSON");
  }

  void add_exec_command() {
    add("exec", exec_subcommand, "Run a command in a running sandbox: cordon exec NAME [--] COMMAND...")
        .add_option("name", arguments_.name, "Its name or id")
        ->required();
  }

  void add_srt_command() {
    CLI::App& srt =
        add("srt", srt_command,
            "Take srt's command line and settings: cordon srt [OPTIONS] (-c STRING | [--] COMMAND...)");
    srt.set_version_flag("-V,--version", "cordon " CORDON_VERSION);
    srt.add_flag("-d,--debug", arguments_.debug, "Print the rules that the settings give");
    add_text(srt, "-s,--settings", arguments_.file, "The settings; by default ~/.srt-settings.json")
        ->type_name("FILE");
    add_text(srt, "-c", arguments_.script, "Run this with bash")->type_name("STRING");
    srt.add_option("--control-fd", arguments_.control_fd,
                   "Read new settings from this descriptor, one object a line")
        ->type_name("N")
        ->check(CLI::Range(3, INT_MAX).description(""));
    srt.add_flag("--dry-run", arguments_.dry_run, "Run nothing; print the resolved policy as JSON");
  }

  void add_question_commands() {
    add("watch", watch_command, "Show sandboxes, events and questions on a full screen")
        .add_option("name", arguments_.name, "Only sandboxes of this name");

    CLI::App& answer = add("answer", answer_command, "Answer a question, so that its call goes on");
    answer.add_option("id", arguments_.target, "The question's")->required();
    answer.add_option("answer", arguments_.question)->required()->check(CLI::IsMember({"allow", "deny"}));
    CLI::Option* once =
        answer.add_flag("--once", arguments_.once, "For this call, and not for the whole run");
    answer.add_flag("--save", arguments_.save, "Also in the project's policy")->excludes(once);
  }

  void add_watching_commands() {
    CLI::App& tail = add("tail", tail_command, "Show events as they happen");
    tail.add_flag("--json", arguments_.json, "Print one JSON object a line");
    tail.add_flag("--ask", arguments_.asks,
                  "Turn refusals into questions, and read answers from standard input");
    tail.add_option("name", arguments_.name, "Only sandboxes of this name");

    CLI::App& allow = add("allow", allow_command, "Add rules to a running sandbox");
    allow.add_option("name", arguments_.name, "Its name or id; by default the one that runs in this folder");
    add_rules(allow);
    allow.add_flag("--save", arguments_.save, "Also add them to the project's policy");

    CLI::App& update = add("update", update_command, "Give a running sandbox another policy");
    update.add_option("name", arguments_.name, "Its name or id")->required();
    add_policies(update)->required();
    add_rules(update);

    add("ps", ps_command, "List the running sandboxes").add_flag("--json", arguments_.json, "Print JSON");
    add("kill", kill_command, "End a sandbox and all its processes")
        .add_option("name", arguments_.name, "Its name or id")
        ->required();

    CLI::App& doctor =
        add("doctor", doctor_command, "Prove that enforcement works here, or say what is missing");
    doctor.add_flag("--json", arguments_.json, "Print JSON");
    doctor.add_flag("--fix", arguments_.fix, "Add the missing boot option to GRUB");
  }

  void add_policy_commands() {
    CLI::App& init = add("init", init_command, "Write a policy for the project in this folder");
    add_policies(init);
    init.add_flag("--force", arguments_.force, "Replace the one that it has");

    CLI::App& learn =
        add("learn", learn_command,
            "Write a policy from one run of a trusted command: cordon learn -o FILE [--] COMMAND...");
    add_text(learn, "-o,--output", arguments_.file, "Where to write it")->type_name("FILE")->required();
    add_policies(learn);
    learn
        .add_option("--container", arguments_.name,
                    "Run nothing; learn from what this container has done under audit.only")
        ->type_name("NAME");

    CLI::App& import = add("import", import_command, "Print another sandbox's settings as a policy");
    import.add_option("--from", arguments_.format, "Whose settings they are")
        ->required()
        ->check(CLI::IsMember({"srt", "claude", "mxc", "openshell"}));
    import.add_flag("--any-program", arguments_.any_program,
                    "Let every program reach what an OpenShell policy allows only for some");
    import.add_option("file", arguments_.target, "The settings")->required();

    add("schema", schema_command, "Print the JSON Schema of a policy or of an event")
        .add_option("kind", arguments_.format)
        ->required()
        ->check(CLI::IsMember({"policy", "event"}));

    add("presets", presets_command, "List the presets, or show one")
        .add_option("name", arguments_.name, "The one to show");

    CLI::App& state = add("state", state_command, "List each project's private caches and agent folders");
    CLI::Option* clear = state.add_flag("--clear", arguments_.clear, "Remove this project's");
    state.add_flag("--json", arguments_.json, "Print JSON")->excludes(clear);
    state.add_option("folder", arguments_.target, "With --clear: another project's folder")->needs(clear);

    CLI::App& why = add("why", why_command, "Say whether a policy allows something, and by which rule");
    add_policies(why);
    add_rules(why);
    why.add_option("--name", arguments_.name, "Ask about this running sandbox")->type_name("NAME");
    why.add_option("operation", arguments_.question)
        ->required()
        ->check(CLI::IsMember({"read", "write", "exec", "connect", "request", "listen", "unix", "env"}));
    why.add_option("target", arguments_.target, "A path, HOST:PORT, @NAME, a variable's name, or a method")
        ->required();
    add_text(why, "url", arguments_.file, "After a request's method");

    CLI::App& check = add("check", check_command, "Check a policy for errors and doubtful rules");
    check.add_option("policy", arguments_.target, "A policy file or a preset")->required();
    check.add_option("--as", arguments_.format, "Read it as such; by default its folder decides")
        ->check(CLI::IsMember({"run", "guardrail", "attachment", "container"}));
  }

  void add_filters(CLI::App& command) {
    SearchOptions& search = arguments_.search;
    Filter& filter = search.filter;
    add_text(command, "--since", search.since,
             "From this time: 2h, 7d, today, 2026-01-02, \"2026-01-02 15:04\"")
        ->type_name("TIME");
    add_text(command, "--until", search.until, "Up to this time")->type_name("TIME");
    repeatable(command.add_option("--sandbox,--name", filter.sandboxes,
                                  "Of this sandbox or attachment, by name or id"),
               "NAME");
    repeatable(command.add_option("--user", search.users, "Of this user, by name or id"), "USER")
        ->delimiter(',');
    repeatable(command.add_option("--op", filter.operations,
                                  "This operation, as in exec or file.read, or a family, as in net"),
               "OP")
        ->delimiter(',');
    repeatable(command.add_option("--decision", filter.decisions, "This decision"), "DECISION")
        ->delimiter(',')
        ->check(CLI::IsMember({"deny", "audit", "allow", "ask"}));
    repeatable(command.add_option("--target", filter.targets,
                                  "With this in its path or host; with a *, a glob for the whole"),
               "TEXT");
    repeatable(command.add_option("--container", filter.containers, "Of this container, by name or id"),
               "NAME");
    repeatable(command.add_option("--image", filter.images, "Of containers with this in their image's name"),
               "TEXT");
    repeatable(command.add_option("--pod", filter.pods, "Of this pod"), "NAME");
    repeatable(command.add_option("--namespace", filter.namespaces, "Of the pods in this namespace"), "NAME");
    command.add_flag("--unconfined", filter.only_unconfined, "What an attachment saw outside any sandbox");
    command.add_option("-n,--last", filter.last, "Only the newest so many")
        ->type_name("N")
        ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""));
  }

  void add_audit_commands() {
    CLI::App& log = add("log", log_command, "Show stored events, oldest first");
    CLI::Option* json = log.add_flag("--json", arguments_.json, "Print one JSON object a line");
    log.add_flag("--ocsf", arguments_.ocsf, "Print one OCSF object a line")->excludes(json);
    add_filters(log);

    CLI::App& report = add("report", report_command, "Write stored events up as one HTML page");
    add_text(report, "-o,--output", arguments_.file, "Where to write it; - for standard output")
        ->type_name("FILE")
        ->required();
    add_filters(report);

    add("metrics", metrics_command, "Print cordond's metrics, in Prometheus's format");
  }

  void add_administration_commands() {
    CLI::App& attach =
        add("attach", attach_command, "As root: put a cgroup and all beneath it under a policy");
    attach.add_option("--cgroup", arguments_.target, "As in /user.slice")->type_name("PATH")->required();
    add_policies(attach)->required();
    attach.add_flag("--audit", arguments_.run.audit,
                    "Report what the policy would refuse, and let it through");
    attach.add_option("--name", arguments_.name, "The attachment's name")->type_name("NAME");

    add("detach", detach_command, "As root: take an attached policy off")
        .add_option("name", arguments_.name, "Its name or id")
        ->required();
    add("reload", reload_command,
        "As root: read /etc/cordon again, for running sandboxes and containers too");
  }

  // Parsing stops at COMMAND, so CLI11 gets only what comes before it.
  void take_command(std::vector<std::string>& words) {
    const CLI::App& subcommand = *app_.get_subcommand(words[0]);
    const auto takes_value = [&subcommand](const std::string& name) {
      const CLI::Option* option = subcommand.get_option_no_throw(name);
      return option != nullptr && option->get_items_expected_min() > 0;
    };
    size_t at = 1;
    while (at < words.size() && words[at].starts_with('-') && words[at] != "--") {
      const std::string& word = words[at++];
      // In -ds FILE, the first letter that takes a value ends the group.
      size_t letter = 1;
      while (!word.starts_with("--") && letter + 1 < word.size() && !takes_value({'-', word[letter]}))
        letter++;
      if (word.starts_with("--") ? takes_value(word)
                                 : letter + 1 == word.size() && takes_value({'-', word[letter]}))
        at++;
    }
    if (words[0] == "exec" && at < words.size()) at += words[at] == "--" ? 2 : 1;  // NAME
    at = std::min(at, words.size());
    arguments_.has_separator = at < words.size() && words[at] == "--";
    arguments_.run.command.assign(
        words.begin() + static_cast<ptrdiff_t>(at + (arguments_.has_separator ? 1 : 0)), words.end());
    words.resize(at);
  }

  Arguments arguments_;
  CLI::App app_{"Confine a command and all its children with a file, network and socket policy.", "cordon"};
};

}  // namespace

Arguments parse_arguments(std::vector<std::string> words) {
  Parser parser(words.empty() ? "" : words[0]);
  return parser.parse(std::move(words));
}

}  // namespace cordon
