#include "launch/lookups.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <climits>

#include "base/paths.h"
#include "base/text.h"
#include "base/user_files.h"

namespace cordon {
namespace {

constexpr size_t kMostKept = 256;

// Empty unless it is the one that the hooks meant.
Fd open_folder(const ScreenRequest& request) {
  constexpr unsigned kMinorBits = 20;
  Fd folder = open_without_links(parent_path(request.path), O_PATH | O_DIRECTORY);
  struct stat status {};
  if (fstat(folder.get(), &status) != 0 || status.st_ino != request.file.inode ||
      (major(status.st_dev) << kMinorBits | minor(status.st_dev)) != request.file.device)
    return {};
  // This asks the server whether names have been added that the kernel still takes for missing.
  const Fd listing(openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder;
}

// The names in its text. Nothing unless it is the symlink with that number.
std::optional<std::vector<std::string>> read_link(const Fd& folder, const std::string& name,
                                                  uint64_t number) {
  const Fd link(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  std::string text(PATH_MAX, '\0');
  const ssize_t size = readlinkat(link.get(), "", text.data(), text.size());
  struct stat status {};
  if (size <= 0 || fstat(link.get(), &status) != 0 || status.st_ino != number) return std::nullopt;
  text.resize(size);
  return split(text, '/');
}

}  // namespace

cordon_finding Lookups::look_up(const ScreenRequest& request) {
  const Fd folder = request.path.starts_with('/') ? open_folder(request) : Fd();
  if (!folder) return CORDON_WITHHELD;
  std::string name = request.path.substr(request.path.rfind('/') + 1);
  if (request.file.size != 0) {
    const auto names = read_link(folder, name, request.file.size);
    if (!names) return CORDON_WITHHELD;
    // The hooks ask again in the last folder.
    if (names->size() != 1) return CORDON_CLEARED;
    name = names->front();
  }
  Fd file(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!file) return errno == ENOENT ? CORDON_CLEARED : CORDON_WITHHELD;
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return CORDON_WITHHELD;
  if (!S_ISREG(status.st_mode) || (request.file.is_secret_by_name == CORDON_LOOK_UP && status.st_nlink == 1))
    return CORDON_CLEARED;
  const std::string place = fmt::format("{} {} {}", request.file.device, request.file.inode, name);
  if (!kept_.contains(place) && kept_.size() == kMostKept) return CORDON_WITHHELD;
  kept_[place] = std::move(file);
  return CORDON_CLEARED;
}

}  // namespace cordon
