#include "launch/git_index.h"

#include <fmt/ranges.h>
#include <sha1.h>
#include <sha2.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/on_demand.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/user_files.h"
#include "launch/git_index_format.h"
#include "policy/model/coverage.h"
#include "policy/resolve/project.h"

namespace cordon {
namespace {

bool index_holds(const std::string& index_path, const std::string& name, std::string_view text) {
  const std::string index = read_without_links(index_path, kMaxIndexBytes).value_or("");
  for (const size_t bytes : {SHA1_DIGEST_LENGTH, SHA256_DIGEST_LENGTH}) {
    const std::string_view hash = hash_in_git_index(index, name, bytes);
    const std::string held =
        fmt::format("{:02x}", fmt::join(std::vector<uint8_t>(hash.begin(), hash.end()), ""));
    // git may have changed the ends of lines on the way out.
    if (!held.empty() && (held == hash_of_blob(bytes, text) ||
                          held == hash_of_blob(bytes, replace_all(std::string(text), "\r\n", "\n"))))
      return true;
  }
  return false;
}

}  // namespace

std::string hash_of_blob(size_t bytes, std::string_view text) {
  const std::string object = "blob " + std::to_string(text.size()) + '\0' + std::string(text);
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  const auto hash = bytes == SHA1_DIGEST_LENGTH ? CORDON_ON_DEMAND("libmd.so.0", SHA1Data)
                                                : CORDON_ON_DEMAND("libmd.so.0", SHA256Data);
  return hash(reinterpret_cast<const uint8_t*>(object.data()), object.size(), digits.data());
}

bool git_holds(const std::string& path, std::string_view text, const Policy& policy) {
  for (std::string top = parent_path(path); top != "/"; top = parent_path(top)) {
    const std::string dot_git = join_path(top, ".git");
    struct stat status {};
    if (lstat(dot_git.c_str(), &status) != 0) continue;
    const std::string folder = S_ISDIR(status.st_mode) ? dot_git : follow_git_pointer(dot_git, "gitdir: ");
    return !folder.empty() && is_readable(policy, folder) &&
           index_holds(join_path(folder, "index"), path.substr(top.size() + 1), text);
  }
  return false;
}

}  // namespace cordon
