#include "oci/runtime.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/io.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"

namespace cordon {

// PATH comes last, since an engine does not give it to every call.
Runtime::Runtime(bool wants_crun) {
  const char* given = std::getenv("PATH");
  const std::string folders = fmt::format("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:{}",
                                          given != nullptr ? given : "");
  for (const char* name : {wants_crun ? "crun" : "runc", "crun"}) {
    for (const std::string& folder : split(folders, ':')) {
      program_ = join_path(folder, name);
      // Cordon may have been put in the runtime's place.
      if (folder.starts_with('/') && access(program_.c_str(), X_OK) == 0 &&
          !std::filesystem::equivalent(program_, "/proc/self/exe"))
        return;
    }
  }
  throw Error(wants_crun ? "crun is not installed" : "neither runc nor crun is installed", "Install it.");
}

void Runtime::become(const Invocation& invocation) const {
  std::vector<std::string> words = invocation.words();
  words.insert(words.begin(), program_);
  execv(program_.c_str(), c_strings(words).data());
  throw system_error("run", program_);
}

int Runtime::run(const Invocation& invocation, bool is_silent) const {
  const pid_t child = checked(fork(), "fork");
  if (child != 0) return wait_for_exit(child);
  try {
    Invocation given = invocation;
    if (is_silent) {
      const Fd nowhere = open_file("/dev/null", O_WRONLY);
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);
      std::erase_if(given.globals, [](const Invocation::Option& option) { return option.name == "log"; });
    }
    become(given);
  } catch (const std::exception& error) {
    print_error("cordon-runc", error);
    _exit(1);
  }
}

Invocation Runtime::about_same(const Invocation& invocation, const char* command) {
  return {.globals = invocation.globals, .command = command, .operands = {invocation.id()}};
}

}  // namespace cordon
