#include "launch/lookups.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <climits>

#include "base/paths.h"
#include "base/text.h"
#include "base/user_files.h"

namespace cordon {
namespace {

constexpr size_t kMostKept = 256;
// Longer than the hooks go by an answer.
constexpr std::chrono::seconds kKeptFor(45);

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
std::optional<std::vector<std::string>> read_link(const Fd& link, const struct stat& status,
                                                  uint64_t number) {
  std::string text(PATH_MAX, '\0');
  const ssize_t size = readlinkat(link.get(), "", text.data(), text.size());
  if (size <= 0 || status.st_ino != number) return std::nullopt;
  text.resize(size);
  return split(text, '/');
}

}  // namespace

bool Lookups::keep(Fd file) {
  if (kept_.size() == kMostKept) return false;
  kept_.push_back({std::move(file), std::chrono::steady_clock::now() + kKeptFor});
  return true;
}

cordon_finding Lookups::look_up(const ScreenRequest& request) {
  std::erase_if(kept_, [](const auto& one) { return one.until < std::chrono::steady_clock::now(); });
  const Fd folder = request.path.starts_with('/') ? open_folder(request) : Fd();
  if (!folder) return CORDON_WITHHELD;
  std::string name = request.path.substr(request.path.rfind('/') + 1);
  struct stat status {};
  const auto open_name = [&] {
    return Fd(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  };
  if (request.file.size != 0) {
    Fd link = open_name();
    const auto names =
        fstat(link.get(), &status) == 0 ? read_link(link, status, request.file.size) : std::nullopt;
    // The hooks tell a symlink from the next by its time, which some servers give in whole seconds.
    if (!names || (status.st_ctim.tv_nsec == 0 && !keep(std::move(link)))) return CORDON_WITHHELD;
    // The hooks ask again in the last folder.
    if (names->size() != 1) return CORDON_CLEARED;
    name = names->front();
  }
  Fd file = open_name();
  if (!file) return errno == ENOENT ? CORDON_CLEARED : CORDON_WITHHELD;
  if (fstat(file.get(), &status) != 0) return CORDON_WITHHELD;
  if (!S_ISREG(status.st_mode) || (request.file.is_secret_by_name == CORDON_LOOK_UP && status.st_nlink == 1))
    return CORDON_CLEARED;
  return keep(std::move(file)) ? CORDON_CLEARED : CORDON_WITHHELD;
}

}  // namespace cordon
