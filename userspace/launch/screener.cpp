#include "launch/screener.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/process.h"
#include "base/surroundings.h"
#include "base/user_files.h"
#include "launch/git_index.h"
#include "policy/model/secret_shapes.h"

namespace cordon {

bool is_the_suspect(int file, const cordon_suspect& suspect) {
  struct stat status {};
  return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == suspect.inode &&
         static_cast<uint64_t>(status.st_size) == suspect.size &&
         status.st_ctim.tv_sec * uint64_t{1'000'000'000} + status.st_ctim.tv_nsec == suspect.changed_ns;
}

const char* why_no_secret(const std::string& path, std::string_view text, bool is_secret_by_name,
                          const Policy& policy) {
  if (text.empty()) return "it is no secret, since it is empty";
  if (!is_secret_by_name && !holds_secret(text)) return "no secret is found in it";
  return git_holds(path, text, policy) ? "it is no secret, since git holds this very content" : nullptr;
}

cordon_finding Screener::screen(const ScreenRequest& request) try {
  if (request.file.is_secret_by_name >= CORDON_LOOK_UP) return lookups_.look_up(request);
  const Fd handle = open_without_links(request.path, O_PATH);
  if (!handle || !is_the_suspect(handle.get(), request.file) || request.file.size > kMaxScreenedBytes)
    return CORDON_WITHHELD;
  const Fd file(open(fmt::format("/proc/self/fd/{}", handle.get()).c_str(), O_RDONLY | O_CLOEXEC));
  // The run around this one has replaced it.
  if (!file) return errno == ENOENT && seems_confined() ? CORDON_REPLACED : CORDON_WITHHELD;
  const std::string text = read_all(file.get(), request.path, kMaxScreenedBytes);
  if (!is_the_suspect(file.get(), request.file)) return CORDON_WITHHELD;
  if (why_no_secret(request.path, text, request.file.is_secret_by_name != 0, policy_) != nullptr)
    return CORDON_CLEARED;
  return request.file.is_secret_by_name == 0 && copies_.replace(request.path, text) ? CORDON_REPLACED
                                                                                    : CORDON_WITHHELD;
} catch (const Error&) {
  return CORDON_WITHHELD;
}

}  // namespace cordon
