// Tries to make a run start with the table, or the mounts, of an earlier one.
#include <fmt/core.h>

#include "machine.h"

namespace cordon::test {
namespace {

using StaleTables = Enforcing;

TEST_F(StaleTables, EachRunHasItsOwnPrivateFolderAndNoOther) {
  hold("");
  const std::string theirs = inside("echo text >$TMPDIR/file; printf %s $TMPDIR");
  for (int round = 0; round < 3; round++) {
    // Each sandbox may read what it made in /tmp, so these come from outside.
    must(fmt::format("rm -f {0}/file; echo text >{0}/file", theirs));
    EXPECT_EQ(must(fmt::format(R"sh(rm -f ours; cordon run --quiet sh -c 'echo $TMPDIR >ours
        until test -s $TMPDIR/file; do sleep 0.1; done; cat $TMPDIR/file; cat {}/file || echo refused' 2>/dev/null &
      await 'test -s ours'; echo own >$(cat ours)/file; wait $!)sh",
                               theirs)),
              "own\nrefused\n");
  }
  EXPECT_EQ(inside("cat $TMPDIR/file"), "text\n");
  stop();
}

TEST_F(StaleTables, PoliciesOfOneSizeTakeTurnsAndTheirWorkerDies) {
  must("echo a >a; echo b >b");
  const auto reads = [this](const char* denied) {
    return sh(fmt::format("cordon run --quiet --deny {} cat a b", denied)).out;
  };
  for (int round = 0; round < 2; round++) {
    for (const char* denied : {"a", "a", "b", "b", "a"})
      EXPECT_EQ(reads(denied), *denied == 'a' ? "b\n" : "a\n");
    // The launcher turns this one down, so the last table is still that of the run before.
    EXPECT_EQ(sh("cordon run --quiet --net 10.0.0.0/99 true").status, 125);
    EXPECT_EQ(reads("a"), "b\n");
    must("pkill -KILL -P $(cat /run/cordon/lock) -fx 'cordon-worker rules'", kRoot);
  }
}

// The mount table can read the same after it.
TEST_F(StaleTables, AFilesystemIsReplacedOrShownAgainBetweenRuns) {
  must("mkdir m shut");
  const std::string reads = "cordon run --quiet --deny shut cat m/file 2>/dev/null || echo refused";
  for (const std::string text : {"one", "two"}) {
    must("umount m || true; mount -t tmpfs none m; echo " + text + " >m/file", kRoot);
    EXPECT_EQ(must(fmt::format("{0}; {0}", reads)), fmt::format("{0}\n{0}\n", text));
  }
  must("mount --bind m shut", kRoot);
  EXPECT_EQ(must(reads), "refused\n");
  must("umount shut", kRoot);
  EXPECT_EQ(must(reads), "two\n");
}

}  // namespace
}  // namespace cordon::test
