#include "git_guard/trials.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <gsl/util>
#include <ranges>
#include <vector>

#include "base/paths.h"
#include "base/user_files.h"

namespace cordon {
namespace {

bool may_make(const std::string& file) {
  std::vector<std::string> missing;
  for (std::string above = parent_path(file); !may_exist(above); above = parent_path(above))
    missing.push_back(above);
  std::vector<std::string> made;
  const auto undo = gsl::finally([&made] {
    for (const std::string& path : std::views::reverse(made)) std::remove(path.c_str());
  });
  for (const std::string& folder : std::views::reverse(missing)) {
    if (mkdir(folder.c_str(), S_IRWXU) != 0) return errno != EACCES;
    made.push_back(folder);
  }
  if (!Fd(open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)))
    return errno != EACCES;
  made.push_back(file);
  return true;
}

}  // namespace

bool may_write(const std::string& file) {
  // git would replace that symlink, which is then among the files itself.
  if (!open_without_links(parent_path(file), O_PATH) && errno == ELOOP) return true;
  struct stat status {};
  if (lstat(file.c_str(), &status) != 0) return errno != ENOENT || may_make(file);
  if (S_ISDIR(status.st_mode)) return true;
  if (S_ISREG(status.st_mode) && status.st_nlink == 1 && access(file.c_str(), W_OK) == 0)
    return Fd(open(file.c_str(), O_WRONLY | O_CLOEXEC)) || errno != EACCES;
  // git replaces what it cannot write into. A rename to the same name is judged as that is, and does nothing.
  return std::rename(file.c_str(), file.c_str()) == 0 || errno != EACCES;
}

void make_own_if_empty(const std::string& folder) {
  struct stat status {};
  std::error_code failure;
  if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      std::filesystem::is_empty(folder, failure) && !std::filesystem::equivalent(folder, ".", failure) &&
      rmdir(folder.c_str()) == 0 && mkdir(folder.c_str(), S_IRWXU) == 0)
    chmod(folder.c_str(), status.st_mode & ALLPERMS);
}

}  // namespace cordon
