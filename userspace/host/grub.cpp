#include "host/grub.h"

#include <fmt/core.h>
#include <spawn.h>

#include <filesystem>

#include "base/error.h"
#include "base/io.h"
#include "base/process.h"

namespace cordon {

std::string add_grub_option(const std::string& option) {
  const std::string folder = "/etc/default/grub.d";
  const std::vector<std::string> update = {"/usr/sbin/update-grub"};
  if (access(update[0].c_str(), X_OK) != 0) {
    throw Error("this machine has no update-grub",
                fmt::format("Add {} to your boot loader's kernel options.", option));
  }
  std::filesystem::create_directories(folder);
  // Drop-ins are read in order, and cloud images have some that replace the options.
  std::string path = folder + "/99-cordon.cfg";
  write_all(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, AT_FDCWD, 0644).get(),
            fmt::format("# Cordon needs bpf in the LSM list. The last lsm= option wins.\n"
                        "GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {0}\"\n"
                        "case \"$GRUB_CMDLINE_LINUX_DEFAULT\" in\n"
                        "  *lsm=*) GRUB_CMDLINE_LINUX_DEFAULT=\"$GRUB_CMDLINE_LINUX_DEFAULT {0}\" ;;\n"
                        "esac\n",
                        option),
            path);
  pid_t child = 0;
  if (posix_spawn(&child, update[0].c_str(), nullptr, nullptr, c_strings(update).data(), environ) != 0 ||
      wait_for_exit(child) != 0) {
    throw Error(fmt::format("{} is written, but update-grub failed", path),
                "Mend what it reports, and run it again.");
  }
  return path;
}

}  // namespace cordon
