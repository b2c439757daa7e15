// Tries to make the hooks go by the layers that covered a cgroup earlier.
#include <fmt/core.h>

#include "administered.h"
#include "base/text.h"

namespace cordon::test {
namespace {

constexpr const char* kReadAndConnect = R"sh(exec 2>&-; { read key <~/.ssh/id && echo $key; } || echo refused
  socat -u /dev/null TCP:198.51.100.2:22 && echo reached || echo refused)sh";
constexpr const char* kAllowed = "secret\nreached\n";
constexpr const char* kRefused = "refused\nrefused\n";
constexpr const char* kDenials = "files.deny = ['~/.ssh']\nnetwork.deny = ['198.51.100.2:22']";

class StaleCoverage : public Administered {
 protected:
  static std::string asking() { return fmt::format("({})", kReadAndConnect); }
  void attach_denials(const std::string& flags = "--name team") const {
    attach(fmt::format("extends = ['open']\n{}", kDenials), flags);
  }
};

TEST_F(StaleCoverage, AnAttachmentComesChangesAndGoes) {
  const auto ask = [this] { return in_team(kReadAndConnect, kUser, "team/inner"); };
  EXPECT_EQ(ask(), kAllowed);
  attach("extends = ['open']", "--name lax");
  EXPECT_EQ(ask(), kAllowed);
  attach_denials();
  EXPECT_EQ(ask(), kRefused);
  must("cordon detach lax", kRoot);
  EXPECT_EQ(ask(), kRefused);
  must("cordon detach team", kRoot);
  EXPECT_EQ(ask(), kAllowed);
}

TEST_F(StaleCoverage, AProcessIsMovedBetweenKnownCgroups) {
  must("mkdir /sys/fs/cgroup/team2", kRoot);
  attach_denials();
  must("cd /sys/fs/cgroup; chown tester cgroup.procs team2/cgroup.procs team/inner/cgroup.procs", kRoot);
  const std::string moves = fmt::format(
      "for cgroup in team2 team/inner team2 team/inner; do echo $$ >/sys/fs/cgroup/$cgroup/cgroup.procs; {}; "
      "done",
      asking());
  EXPECT_EQ(in_team(moves), fmt::format("{0}{1}{0}{1}", kAllowed, kRefused));
  must("chown root /sys/fs/cgroup/cgroup.procs", kRoot);
}

// Guardrails make more layers than a note holds, one by one.
TEST_F(StaleCoverage, EachNewGuardrailReachesARunningSandbox) {
  hold("-p open");
  EXPECT_EQ(inside(asking()), kAllowed);
  for (int number = 1; number <= 5; number++) {
    SCOPED_TRACE(number);
    guard(fmt::format("g{}", number), kDenials);
    EXPECT_EQ(inside(asking()), kRefused);
    guard(fmt::format("g{}", number), "files.deny = ['/nothing']");
    EXPECT_EQ(inside(asking()), kAllowed);
  }
  stop();
}

TEST_F(StaleCoverage, ANestedRunIsJudgedByItsOwnLayerEachTime) {
  must(fmt::format("cat >~/ask <<'END'\n{}\nEND\ncat >~/shut.toml <<'END'\nextends = ['open']\n{}\nEND",
                   kReadAndConnect, kDenials));
  hold("-p open");
  EXPECT_EQ(
      inside("for policy in open ~/shut.toml open ~/shut.toml; do cordon run --quiet -p $policy sh ~/ask; "
             "done; sh ~/ask"),
      fmt::format("{0}{1}{0}{1}{0}", kAllowed, kRefused));
  stop();
}

// Ids that differ by the table's size share a note.
TEST_F(StaleCoverage, CgroupsThatShareANoteKeepTheirOwnLayers) {
  attach_denials();
  must(fmt::format(R"sh(cd /sys/fs/cgroup; python3 -c '
import os
def note(name): return os.stat(name).st_ino % {}
free, covered = {{}}, {{}}
for number in range(1000):
    for notes, name in (free, f"team2/{{number}}"), (covered, f"team/{{number}}"):
        os.makedirs(name)
        notes[note(name)] = name
    if shared := free.keys() & covered.keys(): break
    if number % 3 == 0: os.mkdir(f"team2/{{number}}/shift")
print(*(notes[min(shared)] for notes in (free, covered)))' >/run/pair)sh",
                   +CORDON_KNOWN_CGROUPS),
       kRoot);
  const std::vector<std::string> pair = split(must("tr -d '\\n' </run/pair"), ' ');
  ASSERT_EQ(pair.size(), 2U);
  for (int round = 0; round < 2; round++) {
    EXPECT_EQ(in_team(kReadAndConnect, kUser, pair[0]), kAllowed);
    EXPECT_EQ(in_team(kReadAndConnect, kUser, pair[1]), kRefused);
  }
}

}  // namespace
}  // namespace cordon::test
