// A mount table whose names any user may have chosen. The first line is a path, and each other is a mount:
// a digit for its device, then its root, point, type and source, parted by commas.
#include <fmt/core.h>

#include "base/paths.h"
#include "base/text.h"
#include "tables.h"

namespace cordon {
namespace {

// A bar stands for a newline, which would end the field.
std::string path_from(const std::string& field) {
  std::string path = "/";
  for (const std::string& name : split(replace_all(field, "|", "\n"), '/')) {
    if (name != "." && name != "..") path = join_path(path, name);
  }
  return path;
}

std::string as_the_kernel_writes(const std::string& text) {
  std::string written;
  for (const char byte : text) {
    const bool is_special = byte == ' ' || byte == '\t' || byte == '\n' || byte == '\\';
    written += is_special ? fmt::format("\\{:03o}", +byte) : std::string(1, byte);
  }
  return written;
}

void check_names(const MountTable& mounts, const std::string& path) {
  const FilesystemPath place = mounts.locate(path).value();
  const std::vector<std::string> names = mounts.names_of(place);
  require(std::ranges::find(names, path) != names.end(), "a path is among the names of its place");
  const Policy policy{{{.kind = RuleKind::kRead, .source = 1, .pattern = "/"},
                       {.kind = RuleKind::kDeny, .source = 2, .pattern = escape_glob(path)}}};
  const Table table = compile(policy, mounts);
  const cordon_state state = table.state_of(place);
  require((state.access & CORDON_READ) == 0 && state.read_rule == 2, "a denial holds through any mounts");
}

}  // namespace

void fuzz(std::string_view input) {
  // libmount would look for the machine's own root device.
  if (input.find('\0') != std::string_view::npos || input.find("/dev/root") != std::string_view::npos) return;
  const std::string path = path_from(take(input));
  std::vector<Mount> written = {{1, "/", "/", "xfs"}};
  std::string text = "1 1 0:1 / / rw - xfs none rw\n";
  while (!input.empty()) {
    const std::string line = take(input);
    std::string_view fields = line;
    const uint32_t device = static_cast<unsigned char>(take(fields, ',')[0]) % 4;
    const Mount& mount = written.emplace_back(Mount{
        device, path_from(take(fields, ',')), path_from(take(fields, ',')), "fuse." + take(fields, ',')});
    text += fmt::format("{} 1 0:{} {} {} rw shared:1 - {} {} rw\n", written.size(), device,
                        as_the_kernel_writes(mount.root), as_the_kernel_writes(mount.point),
                        as_the_kernel_writes(mount.type), as_the_kernel_writes(std::string(fields)));
  }
  const MountTable mounts = MountTable::parse(text);
  require(mounts.mounts() == written, "every mount is read as the kernel wrote it");
  check_names(mounts, path);
}

}  // namespace cordon
