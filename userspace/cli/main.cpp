#include <fcntl.h>

#include "cli/arguments.h"
#include "cli/bridge/bridged_commands.h"
#include "launch/confined_process.h"
#include "launch/embedded.h"

namespace cordon {
namespace {

// If a standard stream is closed, one of our own descriptors must not take its number.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) checked(open("/", O_PATH | O_CLOEXEC), "open /");
  }
}

int status_of_failure(std::string_view subcommand) {
  if (subcommand == "run" || subcommand == "learn" || subcommand == "exec") return kExitCordonFailed;
  return subcommand == "srt" ? 1 : kExitTrouble;
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (argc > 0 && ("/" + std::string(argv[0])).ends_with("/srt")) words.insert(words.begin(), "srt");
  try {
    cordon::occupy_closed_streams();
    if (argc == 2 && words[0] == cordon::kEmbeddedFlag) return cordon::run_embedded();
    if (!words.empty() && words[0] == cordon::kBridgeFlag)
      return cordon::bridged_command({words.begin() + 1, words.end()});
    const cordon::Arguments arguments = cordon::parse_arguments(words);
    return arguments.subcommand != nullptr ? arguments.subcommand(arguments) : arguments.status;
  } catch (const std::exception& error) {
    cordon::print_error("cordon", error);
    return cordon::status_of_failure(words.empty() ? "" : words[0]);
  }
}
