#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "authoring/container_learner.h"
#include "authoring/policy_file.h"
#include "base/symlinks.h"
#include "base/text.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/search.h"
#include "launch/command.h"
#include "policy/load/container_policy.h"

namespace cordon {

namespace {

// Its latest start is the one that counts.
int learn_from_container(const Arguments& arguments) {
  if (!arguments.run.command.empty() || !arguments.choice.names.empty())
    throw Error("--container learns from what has run already, under its own policy",
                "Leave out the command and -p.");
  std::optional<Event> start;
  for (const Filter& filter :
       {Filter{.sandboxes = {arguments.name}}, Filter{.containers = {arguments.name}}}) {
    SearchOptions search{.filter = filter};
    search.filter.operations = {std::string(kStartOp)};
    search_events(search, [&start](const std::vector<Event>& page) {
      for (const Event& event : page) {
        if (!event.container.policy.empty() && (!start || event.time_us > start->time_us)) start = event;
      }
    });
  }
  if (!start)
    throw Error(fmt::format("no start of a container named {:.80} is stored", arguments.name),
                "`sudo cordon log --op sandbox.start` lists them.");
  ContainerLearner learner(*start);
  search_events({.filter = {.sandboxes = {start->sandbox_id}}}, [&learner](const std::vector<Event>& page) {
    for (const Event& event : page) learner.hear(event);
  });
  const std::string& name = arguments.file.value();
  const std::string path = std::filesystem::absolute(name);
  if (resolve_links(path).back() == resolve_links(container_policy_path(start->container.policy)).back())
    throw Error(name + " cannot extend itself", "Write the new policy to another file.");
  const Learner::Lesson lesson = learner.conclude();
  PendingFile(path).commit(to_toml(lesson.draft));
  print_warnings(lesson.warnings);
  fmt::print(stderr, "cordon: wrote {}; read it, then name it in the annotation {}\n", shell_word(name),
             kPolicyAnnotation);
  return 0;
}

}  // namespace

int learn_command(const Arguments& arguments) {
  if (!arguments.name.empty()) return learn_from_container(arguments);
  if (arguments.run.command.empty())
    throw Error("no command was given", "Write it after the options: cordon learn -o FILE -- COMMAND...");
  const Launch launch(false);
  const Context& context = launch.context();
  const std::string& name = arguments.file.value();
  const std::string path = absolute_path(context.folder, name);
  std::vector<std::string> extends = full_names(arguments.choice, context);
  if (std::ranges::any_of(extends, [&](const std::string& base) {
        return base.starts_with('/') && resolve_links(base).back() == resolve_links(path).back();
      })) {
    throw Error(name + " cannot extend itself", "Write the new policy to another file.");
  }
  if (extends.empty()) extends.emplace_back("base");
  // First, so that a later source can still lift one of its denials.
  extends.insert(extends.begin(), "credentials");
  const PendingFile file(path);

  Learner learner(extends, context);
  RunOptions options = arguments.run;
  options.learns = true;
  options.on_event = [&learner](const Event& event) { return learner.hear(event); };
  const int status = launch.run(launch.load(learner.trial()), options).status;
  if (status == kExitCannotRun || status == kExitNotFound) return status;
  try {
    const Learner::Lesson lesson = learner.conclude(options.command, status);
    file.commit(to_toml(lesson.draft));
    print_warnings(lesson.warnings);
    fmt::print(stderr, "cordon: wrote {0}; read it, then use it with: cordon run -p {0} -- COMMAND\n",
               shell_word(name));
  } catch (const Error& error) {
    // 125 would claim that the command never ran.
    print_error("cordon", error);
    return kExitTrouble;
  }
  return status;
}

}  // namespace cordon
