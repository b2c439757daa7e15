#include "kernel/pins.h"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "layout.h"

namespace cordon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBpffs = "/sys/fs/bpf";

fs::path top_folder() { return fs::path(kBpffs) / "cordon"; }
fs::path layout_folder() { return top_folder() / fmt::format("v{}", +CORDON_LAYOUT_VERSION); }
fs::path draft_folder() { return layout_folder() / "draft"; }

std::vector<fs::path> entries_of(const fs::path& folder) {
  return fs::exists(folder) ? std::vector<fs::path>(fs::directory_iterator(folder), {})
                            : std::vector<fs::path>();
}

void mount_bpffs() {
  struct statfs status {};
  if (statfs(kBpffs, &status) == 0 && status.f_type == BPF_FS_MAGIC) return;
  checked(mount("bpf", kBpffs, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"), "mount bpffs at",
          kBpffs);
}

// It loses its name first. If this were cut short, the build that pinned it would take a part for the whole.
void discard(const fs::path& pins) {
  fs::create_directories(layout_folder());
  fs::remove_all(draft_folder());
  fs::rename(pins, draft_folder());
  fs::remove_all(draft_folder());
}

Fd open_pin(const fs::path& path) {
  return Fd(checked(bpf_obj_get(path.c_str()), "open the pin", path.string()));
}

}  // namespace

Objects open_pins(const std::string& set) {
  Objects objects;
  for (const fs::path& path : entries_of(layout_folder() / set)) objects[path.filename()] = open_pin(path);
  return objects;
}

void pin_set(const std::string& set, const Objects& objects) {
  mount_bpffs();
  const fs::path draft = draft_folder();
  fs::remove_all(draft);
  fs::create_directories(draft);
  // A pinned map can be read like a file. This shuts out root in a sandbox, who has no capabilities.
  fs::permissions(top_folder(), fs::perms::none);
  for (const auto& [name, object] : objects) {
    checked(bpf_obj_pin(object.get(), (draft / name).c_str()), "pin", name);
  }
  fs::rename(draft, layout_folder() / set);
}

void add_pins(const std::string& set, const Objects& objects) {
  for (const auto& [name, object] : objects) {
    if (const fs::path path = layout_folder() / set / name; !fs::exists(path))
      checked(bpf_obj_pin(object.get(), path.c_str()), "pin", name);
  }
}

void keep_only_pins(const std::vector<std::string>& sets) {
  fs::remove_all(draft_folder());
  for (const fs::path& set : entries_of(layout_folder())) {
    if (std::ranges::find(sets, set.filename().string()) == sets.end()) discard(set);
  }
}

void remove_foreign_layouts() {
  for (const std::string& layout : foreign_layouts()) discard(layout);
}

std::vector<Fd> open_foreign_maps(const std::string& name) {
  std::vector<Fd> maps;
  for (const std::string& layout : foreign_layouts()) {
    if (const fs::path path = fs::path(layout) / kMapSet / name; fs::exists(path))
      maps.push_back(open_pin(path));
  }
  return maps;
}

void remove_all_pins() {
  remove_foreign_layouts();
  keep_only_pins({kMapSet});
  fs::remove_all(top_folder());
}

std::vector<std::string> foreign_layouts() {
  std::vector<std::string> layouts;
  for (const fs::path& layout : entries_of(top_folder())) {
    if (layout != layout_folder()) layouts.push_back(layout);
  }
  return layouts;
}

}  // namespace cordon
