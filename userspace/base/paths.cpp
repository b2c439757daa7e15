#include "base/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace cordon {

std::string join_path(std::string_view folder, std::string_view rest) {
  if (rest.starts_with('/')) rest.remove_prefix(1);
  if (rest.empty()) return std::string(folder);
  return std::string(folder == "/" ? "" : folder) + "/" + std::string(rest);
}

std::string parent_path(std::string_view path) {
  return std::string(path.substr(0, std::max<size_t>(1, path.rfind('/'))));
}

std::optional<std::string_view> path_beneath(std::string_view path, std::string_view folder) {
  if (folder == "/") return path == "/" ? "" : path;
  if (!path.starts_with(folder)) return std::nullopt;
  path.remove_prefix(folder.size());
  if (!path.empty() && !path.starts_with('/')) return std::nullopt;
  return path;
}

std::vector<std::string> resolve_links(const std::string& path, const std::string& root) {
  constexpr size_t kMaxLinks = 40;  // as in the kernel
  std::vector<std::string> readings;
  std::vector<std::string> ahead;
  const auto push = [&ahead](std::string_view text) {
    const std::vector<std::string> names = split(text, '/');
    ahead.insert(ahead.end(), names.rbegin(), names.rend());
  };
  push(path);
  std::string reached = "/";
  bool is_missing = false;
  std::array<char, PATH_MAX> buffer{};
  while (!ahead.empty()) {
    const std::string name = std::move(ahead.back());
    ahead.pop_back();
    if (name == "..") std::tie(reached, is_missing) = std::pair(parent_path(reached), false);
    if (name == "." || name == "..") continue;
    const std::string next = join_path(reached, name);
    const ssize_t length = is_missing ? -1 : readlink((root + next).c_str(), buffer.data(), buffer.size());
    if (length <= 0) {
      is_missing = is_missing || errno == ENOENT;
      reached = next;
      continue;
    }
    if (readings.size() == kMaxLinks) throw Error("its symlinks form a loop at " + next, "Remove that link.");
    std::string& reading = readings.emplace_back(next);
    for (auto rest = ahead.rbegin(); rest != ahead.rend() && *rest != ".."; ++rest) {
      if (*rest != ".") reading = join_path(reading, *rest);
    }
    if (buffer[0] == '/') reached = "/";
    push({buffer.data(), static_cast<size_t>(length)});
  }
  readings.push_back(reached);
  return readings;
}

std::vector<Link> links_among(const std::vector<std::string>& readings, const std::string& root) {
  std::vector<Link> links;
  for (size_t index = 0; index + 1 < readings.size(); index++) {
    // If it has been taken away again, the whole reading stands for it.
    Link& link = links.emplace_back(Link{"/"});
    for (const std::string& name : split(readings[index], '/')) {
      link.path = join_path(link.path, name);
      struct stat status {};
      if (lstat((root + link.path).c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) continue;
      link.owner = status.st_uid;
      link.is_roots = status.st_uid == 0;
      break;
    }
  }
  return links;
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace cordon
