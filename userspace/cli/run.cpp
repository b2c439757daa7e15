#include "cli/commands.h"
#include "cli/launch.h"

namespace cordon {

int run_command(const Arguments& arguments) {
  if (arguments.run.command.empty())
    throw Error("no command was given", "Write it after the options: cordon run -- COMMAND...");
  const Launch launch(arguments.dry_run);
  RunOptions options = arguments.run;
  options.policies = full_names(arguments.choice, launch.context());
  return launch.run(launch.load(arguments.choice), options).status;
}

}  // namespace cordon
