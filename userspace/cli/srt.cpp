#include <fmt/ranges.h>

#include <filesystem>

#include "base/io.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/launch.h"
#include "cli/srt_choice.h"
#include "launch/change.h"
#include "launch/confined_process.h"
#include "policy/model/proxy.h"

namespace cordon {
namespace {

// srt would take these for its own even there, and without them the command would get other settings.
void refuse_late_settings(const Arguments& arguments) {
  if (arguments.has_separator || arguments.file) return;
  const std::vector<std::string>& words = arguments.run.command;
  for (size_t at = 1; at < words.size(); at++) {
    if (words[at] == "--settings" || words[at].starts_with("--settings=") ||
        (words[at - 1] == "-s" && words[at].ends_with(".json"))) {
      throw Error("settings are named after the command, and could be meant for either",
                  "Put them before the command, or write -- before it.");
    }
  }
}

std::vector<std::string> command_of(const Arguments& arguments) {
  refuse_late_settings(arguments);
  std::vector<std::string> words = arguments.run.command;
  if (arguments.script && !words.empty())
    throw Error("both -c and a command were given", "Put all of it in the string after -c.");
  if (arguments.script) return {"bash", "-c", *arguments.script};
  if (words.empty())
    throw Error("no command was given", "Write -c STRING, or the command after the options.");
  // srt hands its words to bash.
  const bool is_program = words[0].find('/') != std::string::npos ? access(words[0].c_str(), F_OK) == 0
                                                                  : find_on_path(words[0], F_OK).has_value();
  if (is_program) return words;
  if (words.size() == 1 && words[0].find(' ') != std::string::npos) return {"bash", "-c", words[0]};
  words.insert(words.begin(), words[0].find('=') != std::string::npos
                                  ? std::initializer_list<std::string>{"env"}
                                  : std::initializer_list<std::string>{"bash", "-c", R"("$@")", "bash"});
  return words;
}

// The settings in force, and the descriptor on which new ones come.
class SrtSettings {
 public:
  SrtSettings(const Arguments& arguments, const Context& context)
      : context_(context), control_(arguments.control_fd) {
    const std::string file = arguments.file.value_or(join_path(context.homes.front(), ".srt-settings.json"));
    std::error_code ignored;
    const bool is_missing =
        std::filesystem::symlink_status(file, ignored).type() == std::filesystem::file_type::not_found;
    imported_ =
        read_srt_settings(is_missing && !arguments.file ? "{}" : read_settings_file(file), file, context);
    // From here on the command is at work, and no link of its making may be an error.
    context_.may_follow = [](const auto&... /*link*/) { return true; };
    // The command must not be able to write its own settings, or the next one's.
    if (!std::filesystem::is_character_file(file, ignored)) sealed_.push_back(file);
    if (control_ < 0) return;
    const int flags = fcntl(control_, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_WRONLY || fcntl(control_, F_GETFD) != 0) {
      throw Error(fmt::format("--control-fd {} is not open for reading", control_),
                  "Give the reading end of a pipe or a socket.");
    }
    const std::string place = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", control_));
    if (place.starts_with('/')) sealed_.push_back(place);
  }

  [[nodiscard]] const Imported& imported() const { return imported_; }

  [[nodiscard]] PolicyChoice choice_for(const Imported& imported) const {
    PolicyChoice choice = srt_choice(imported);
    choice.sealed_files = sealed_;
    return choice;
  }

  // False at the end.
  bool read_control(const std::string& sandbox) {
    std::array<char, 65536> buffer{};
    const ssize_t size = read(control_, buffer.data(), buffer.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return true;
    if (size < 0) print_error("cordon", system_error("read more settings from --control-fd"));
    for (const char byte : size > 0 ? std::string_view(buffer.data(), size) : "\n") {
      if (byte == '\n') {
        apply(sandbox, std::exchange(line_, {}));
      } else if (line_.size() <= kMaxPolicyBytes) {
        line_ += byte;
      }
    }
    return size > 0;
  }

 private:
  void apply(const std::string& sandbox, const std::string& line) try {
    if (line.find_first_not_of(" \t\r") == std::string::npos) return;
    Imported next = read_srt_settings(line, "--control-fd", context_);
    print_warnings(replace_policy(sandbox, choice_for(next)));
    print_warnings(next.warnings);
    imported_ = std::move(next);
  } catch (const Error& error) {
    print_error("cordon",
                Error(fmt::format("a line on --control-fd is skipped, and the settings stay as they were: {}",
                                  error.what()),
                      error.hint()));
  }

  Context context_;
  int control_;
  Imported imported_;
  std::vector<std::string> sealed_;
  std::string line_;
};

}  // namespace

int srt_command(const Arguments& arguments) {
  const Launch launch(arguments.dry_run);
  RunOptions options{.command = command_of(arguments), .policies = {"srt"}, .input = arguments.control_fd};
  SrtSettings settings(arguments, launch.context());
  Policy policy = launch.load(settings.choice_for(settings.imported()));
  print_warnings(settings.imported().warnings);
  if (arguments.debug) {
    print_warnings(settings.imported().notes, "note");
    for (const Rule& rule : policy.rules) print_warnings({without_password(rule).label()}, "rule");
  }
  const std::string command = fmt::format("{}", fmt::join(options.command, " "));
  options.on_event = [&](const Event& event) { return !settings.imported().hides(command, event.target); };
  options.on_input = [&settings](const std::string& sandbox) { return settings.read_control(sandbox); };
  try {
    return launch.run(std::move(policy), options).status;
  } catch (const Error& error) {
    print_error("cordon", error);
    return kExitCordonFailed;
  }
}

}  // namespace cordon
