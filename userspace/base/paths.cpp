#include "base/paths.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/text.h"

namespace cordon {

std::string join_path(std::string_view folder, std::string_view rest) {
  if (rest.starts_with('/')) rest.remove_prefix(1);
  if (rest.empty()) return std::string(folder);
  std::string path;
  path.reserve(folder.size() + 1 + rest.size());
  if (folder != "/") path = folder;
  path += '/';
  path += rest;
  return path;
}

std::string join_names(std::string_view names) {
  std::string path = "/";
  while (!names.empty()) path = join_path(path, take_piece(names, '/'));
  return path;
}

std::string absolute_path(std::string_view folder, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : join_path(folder, path);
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

bool may_exist(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

}  // namespace cordon
