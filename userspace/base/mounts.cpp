#include "base/mounts.h"

#include <libmount/libmount.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/io.h"
#include "base/on_demand.h"
#include "base/paths.h"

#define LIBMOUNT(name) CORDON_ON_DEMAND("libmount.so.1", name)

namespace cordon {
namespace {

bool ignores_case(libmnt_fs* entry) {
  const std::string_view type = LIBMOUNT(mnt_fs_get_fstype)(entry);
  const char* options = LIBMOUNT(mnt_fs_get_fs_options)(entry);
  const auto has = [options](const char* word) {
    return options != nullptr && std::strstr(options, word) != nullptr;
  };
  // drvfs is how WSL shows Windows drives.
  return type == "vfat" || type == "msdos" || type == "exfat" || type == "cifs" || type == "smb3" ||
         (type.starts_with("ntfs") && has("nocase")) || (type == "9p" && has("aname=drvfs"));
}

bool is_nfs(libmnt_fs* entry) {
  const std::string_view type = LIBMOUNT(mnt_fs_get_fstype)(entry);
  return (type == "nfs" || type == "nfs4") && LIBMOUNT(mnt_fs_get_source)(entry) != nullptr;
}

}  // namespace

bool Mount::may_ignore_case() const {
  static const std::set<std::string_view> known = {
      "ext2",  "ext3",  "ext4",   "btrfs",    "xfs",    "f2fs", "bcachefs", "squashfs", "erofs",  "overlay",
      "tmpfs", "ramfs", "rootfs", "devtmpfs", "devpts", "proc", "sysfs",    "cgroup",   "cgroup2"};
  return !ignores_case && !known.contains(type);
}

MountTable MountTable::parse(const std::string& mountinfo) {
  constexpr unsigned kMinorBits = 20;
  if (mountinfo.empty()) return {};
  const std::unique_ptr<libmnt_table, decltype(&mnt_unref_table)> table(LIBMOUNT(mnt_new_table)(),
                                                                        LIBMOUNT(mnt_unref_table));
  const std::unique_ptr<libmnt_iter, decltype(&mnt_free_iter)> cursor(
      LIBMOUNT(mnt_new_iter)(MNT_ITER_FORWARD), LIBMOUNT(mnt_free_iter));
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(
      fmemopen(const_cast<char*>(mountinfo.data()), mountinfo.size(), "r"), std::fclose);
  // A skipped line could hide a second name under which a file is denied.
  LIBMOUNT(mnt_table_set_parser_errcb)(table.get(), [](libmnt_table*, const char*, int) { return -EINVAL; });
  if (!stream || LIBMOUNT(mnt_table_parse_stream)(table.get(), stream.get(), "mountinfo") != 0) {
    throw Error("cannot read the mount table");
  }
  std::vector<Mount> mounts;
  for (libmnt_fs* entry = nullptr; LIBMOUNT(mnt_table_next_fs)(table.get(), cursor.get(), &entry) == 0;) {
    if (LIBMOUNT(mnt_fs_get_root)(entry) == nullptr) throw Error("cannot read the mount table");
    std::string root = LIBMOUNT(mnt_fs_get_root)(entry);
    // NFS shows every root as "/". The hooks start its paths with the source too.
    if (is_nfs(entry)) root = join_names(LIBMOUNT(mnt_fs_get_source)(entry));
    if (root.ends_with("//deleted")) root.resize(root.rfind("//"));
    // Namespace files, and cgroups above the reader's namespace, have no path.
    if (!root.starts_with('/') || path_beneath(root, "/..")) continue;
    // A container's runtime hides files under /dev/null, and a denial of one of them must not shut that.
    const std::string_view point = LIBMOUNT(mnt_fs_get_target)(entry);
    if (root == "/null" && (point.starts_with("/proc/") || point.starts_with("/sys/"))) continue;
    const dev_t device = LIBMOUNT(mnt_fs_get_devno)(entry);
    mounts.push_back({major(device) << kMinorBits | minor(device), std::move(root),
                      LIBMOUNT(mnt_fs_get_target)(entry), LIBMOUNT(mnt_fs_get_fstype)(entry),
                      ignores_case(entry)});
  }
  return MountTable(std::move(mounts));
}

MountTable MountTable::of_this_process() { return parse(read_file("/proc/self/mountinfo")); }

MountTable MountTable::with_former_names(const MountTable& former) const {
  std::vector<Mount> mounts = mounts_;
  for (const Mount& old : former.mounts_) {
    const auto shows_the_same = [&old](const Mount& mount) {
      return mount.device == old.device && mount.root == old.root;
    };
    if (std::ranges::count(mounts_, old.point, &Mount::point) == 0 &&
        std::ranges::any_of(mounts_, shows_the_same))
      mounts.push_back(old);
  }
  return MountTable(std::move(mounts));
}

const Mount* MountTable::mount_of(const std::string& path) const {
  const Mount* best = nullptr;
  for (const Mount& mount : mounts_) {
    if (path_beneath(path, mount.point) && (best == nullptr || mount.point.size() >= best->point.size())) {
      best = &mount;
    }
  }
  return best;
}

std::optional<FilesystemPath> MountTable::locate(const std::string& path) const {
  const Mount* mount = mount_of(path);
  if (mount == nullptr) return std::nullopt;
  return FilesystemPath{mount->device, join_path(mount->root, path_beneath(path, mount->point).value_or(""))};
}

std::vector<std::string> MountTable::names_of(const FilesystemPath& place) const {
  std::vector<std::pair<size_t, std::string>> found;
  for (const Mount& mount : mounts_) {
    if (mount.device != place.device) continue;
    if (const auto rest = path_beneath(place.path, mount.root)) {
      found.emplace_back(rest->size(), join_path(mount.point, *rest));
    }
  }
  std::ranges::stable_sort(found, {}, [](const auto& entry) { return entry.first; });
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& entry : found) names.push_back(std::move(entry.second));
  return names;
}

std::vector<std::string> MountTable::places_showing(const FilesystemPath& place) const {
  std::vector<std::string> places = names_of(place);
  for (const Mount& mount : mounts_) {
    if (mount.device == place.device && mount.root != place.path && path_beneath(mount.root, place.path))
      places.push_back(mount.point);
  }
  return places;
}

std::vector<std::string> MountTable::aliases_of(const std::string& path) const {
  const auto place = path.starts_with('/') ? locate(path) : std::nullopt;
  return place ? names_of(*place) : std::vector{path};
}

}  // namespace cordon
