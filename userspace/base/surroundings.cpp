#include "base/surroundings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/io.h"
#include "base/names.h"
#include "base/text.h"

namespace cordon {

bool seems_confined() {
  constexpr size_t kIdDigits = 16;
  return std::ranges::any_of(
      split(replace_all(read_file("/proc/self/cgroup"), "\n", "/"), '/'),
      [](const std::string& name) { return is_prefix_and_hex(name, "cordon-", kIdDigits); });
}

std::optional<std::string> find_on_path(const std::string& name, int mode) {
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), mode) == 0) return path;
  }
  return std::nullopt;
}

std::string without_folder(std::string_view path, std::string_view folder) {
  const auto bare = [](std::string_view name) { return name.substr(0, name.find_last_not_of('/') + 1); };
  std::string kept;
  // An empty entry stands for the working directory.
  for (size_t start = 0; start <= path.size();) {
    const std::string_view entry = path.substr(start, path.find(':', start) - start);
    if (entry.empty() || bare(entry) != bare(folder)) kept.append(entry).push_back(':');
    start += entry.size() + 1;
  }
  return kept.substr(0, kept.size() - 1);
}

}  // namespace cordon
