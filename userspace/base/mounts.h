#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cordon {

struct Mount {
  uint32_t device = 0;  // in the kernel's own encoding
  std::string root;     // the folder of the filesystem that is shown
  std::string point;    // where it is shown
  std::string type;
  bool ignores_case = false;  // as a whole; on ext4 and the like, each folder chooses

  // A FUSE or network server, or one of the rarer disk formats, can ignore case with no sign of it here.
  [[nodiscard]] bool may_ignore_case() const;
  bool operator==(const Mount&) const = default;
};

struct FilesystemPath {
  uint32_t device = 0;
  std::string path;
};

// Translates between the paths that a user knows and paths within filesystems.
class MountTable {
 public:
  MountTable() = default;
  explicit MountTable(std::vector<Mount> mounts) : mounts_(std::move(mounts)) {}
  static MountTable parse(const std::string& mountinfo);
  static MountTable of_this_process();

  [[nodiscard]] const std::vector<Mount>& mounts() const { return mounts_; }
  // The mount that shows this path.
  [[nodiscard]] const Mount* mount_of(const std::string& path) const;
  [[nodiscard]] std::optional<FilesystemPath> locate(const std::string& path) const;
  // Every name that the mounts give it, the most specific mount's first.
  [[nodiscard]] std::vector<std::string> names_of(const FilesystemPath& place) const;
  // Those names, and the mounts of anything beneath it.
  [[nodiscard]] std::vector<std::string> places_showing(const FilesystemPath& place) const;
  // This path, and the others that lead to the same place.
  [[nodiscard]] std::vector<std::string> aliases_of(const std::string& path) const;

  // Each mount also keeps the place that it had in `former`, if a rename has taken it from there.
  [[nodiscard]] MountTable with_former_names(const MountTable& former) const;

  bool operator==(const MountTable&) const = default;

 private:
  std::vector<Mount> mounts_;
};

}  // namespace cordon
