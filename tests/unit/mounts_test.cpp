// Reading mountinfo, and translating paths through it.
#include "base/mounts.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace cordon {
namespace {

constexpr uint32_t kDisk = 8 << 20 | 1;
constexpr const char* kRoot = "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n";

TEST(MountTable, ReadsEscapesAndOddRoots) {
  const std::vector<std::pair<std::string, Mount>> rows = {
      {R"(21 20 8:1 /a\040b /m\011\012\134x rw - ext4 /dev/sda1 rw)", {kDisk, "/a b", "/m\t\n\\x", "ext4"}},
      {"21 20 0:300 / /é\xff rw shared:2 master:3 - fuse.sshfs u@h: rw", {300, "/", "/é\xff", "fuse.sshfs"}},
      {"21 20 8:1 /gone//deleted /m rw - ext4 /dev/sda1 rw", {kDisk, "/gone", "/m", "ext4"}},
      {"21 20 0:9 / /m rw - tmpfs  rw", {9, "/", "/m", "tmpfs"}},
  };
  for (const auto& [line, mount] : rows) {
    EXPECT_EQ(MountTable::parse(kRoot + line + "\n").mounts(),
              (std::vector<Mount>{{kDisk, "/", "/", "ext4"}, mount}))
        << line;
  }
}

TEST(MountTable, LeavesOutMountsWithNoPath) {
  const std::string text =
      "21 20 0:4 net:[4026] /run/netns/a rw - nsfs nsfs rw\n22 20 0:5 /../.. /cg rw - cgroup2 none rw\n";
  EXPECT_EQ(MountTable::parse(kRoot + text), MountTable::parse(kRoot));
}

TEST(MountTable, RefusesALineThatItCannotRead) {
  EXPECT_EQ(MountTable::parse(kRoot).mounts().size(), 1U);
  EXPECT_THROW(MountTable::parse(std::string(kRoot) + "21 20 nonsense\n"), Error);
}

TEST(MountTable, TranslatesBothWays) {
  const MountTable table({{1, "/", "/", "ext4"}, {2, "/", "/m", "tmpfs"}, {1, "/data", "/m", "ext4"}});
  EXPECT_EQ(table.locate("/m/x")->device, 1U);
  EXPECT_EQ(table.locate("/m/x")->path, "/data/x");
  EXPECT_EQ(table.locate("/mx")->path, "/mx");
  EXPECT_EQ(table.names_of({1, "/data/x"}), (std::vector<std::string>{"/m/x", "/data/x"}));
  EXPECT_TRUE(table.names_of({3, "/x"}).empty());
}

}  // namespace
}  // namespace cordon
