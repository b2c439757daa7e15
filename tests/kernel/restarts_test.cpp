// cordond is killed or replaced while sandboxes run.
#include <fmt/core.h>

#include "daemon_fixture.h"
#include "layout.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

// Tries a file and a host's loopback server until ~/work/stop exists, and then notes how it went.
constexpr const char* kStartIntruder = R"sh(
  probe serve tcp 127.0.0.1:5432 >>~/pids
  cordon run --quiet sh -c 'touch up; probe hammer 2 0 ~/.ssh/id &
    until test -e stop; do probe talk tcp 127.0.0.1:5432; sleep 0.5; done; wait; cat ~/outside/file' >got 2>/dev/null && touch ended &
  await 'test -e up')sh";

class Restarts : public Enforcing {
 protected:
  void expect_the_intruder_got_nothing() const {
    EXPECT_EQ(must("touch stop; await 'test -e ended'; test ! -e hits; cat got"), "0\noriginal\n");
  }

  const std::string pins_ = fmt::format("/sys/fs/bpf/cordon/v{}", +CORDON_LAYOUT_VERSION);
};

TEST_F(Restarts, NothingGetsThroughAndTheNextCordondAdopts) {
  must(R"sh(
    probe serve tcp 127.0.0.1:5432 >>~/pids
    try='probe hammer 1 $1 ~/.ssh/id; probe talk tcp 127.0.0.1:5432; cat ~/outside/file'
    cordon run --quiet --events ~/events sh -c "try() { $try; }; touch up; until test -e dead; do sleep 0.2; done; try 20000; touch tried;
      until test -e back; do sleep 0.2; done; try 5" >got 2>/dev/null && touch ended &
    cordon run sh -c 'setsid sleep 1000 & echo $! >left; until test -e dead; do sleep 0.2; done' 2>brief && touch brief-ended &
    await 'test -e up -a -s left')sh");
  must(kKillDaemon, kRoot);
  must("touch dead");
  EXPECT_THAT(
      must("await 'test -e tried -a -e brief-ended'; await \"! test -e /proc/$(cat left)\"; cat brief"),
      HasSubstr("events are missing"));
  EXPECT_EQ(sh("cordon run touch ran").status, 125);
  EXPECT_THAT(sh("cordon doctor --json").out, HasSubstr(R"("needs_root":true)"));

  must("cordon doctor", kRoot);
  EXPECT_EQ(must("touch back; await 'test -e ended'; test ! -e ran; test ! -e hits; cat got"),
            "0\noriginal\n0\noriginal\n");
  const std::vector<Logged> all = events();
  EXPECT_EQ(total(), 20007U);
  EXPECT_EQ(all.front().target, home_ + "/.ssh/id");
  EXPECT_GT(all.front().count, 5U);
  EXPECT_EQ(must("ls /sys/fs/bpf/cordon/v* | wc -l", kRoot), "2\n");
}

TEST_F(Restarts, LaterSandboxesTakeNoSlotOrTableOfAnAdoptedOne) {
  hold("--read ~/.ssh/id --deny ~/outside/file");
  must(fmt::format("{}; cordon ps", kKillDaemon), kRoot);
  must(
      "for n in 1 2 3; do cordon run --name n$n --read ~/outside sh -c \"touch up$n; exec sleep 1000\" & "
      "await 'test -e up$n'; done");
  EXPECT_EQ(inside("cat ~/.ssh/id ~/outside/file 2>/dev/null"), "secret\n");
  must("for n in 1 2 3; do cordon kill n$n; done");
  EXPECT_EQ(inside("cat ~/.ssh/id ~/outside/file 2>/dev/null"), "secret\n");
  stop();
}

TEST_F(Restarts, KilledAtAnyMomentItRunsNothingUnconfinedAndLeavesNothing) {
  must(kStartIntruder);
  must(R"sh(
    until test -e stop; do
      cordon run --quiet sh -c 'echo ran; cat ~/.ssh/id' >>runs 2>/dev/null || echo "status $?" >>runs
    done && touch starts-ended &)sh");
  must(kKillDaemon, kRoot);
  // From before its proof to well into serving.
  must(R"sh(
    for pause in 0.05 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1 1.2 1.4 1.6 1.9 2.3 2.7 3.2; do
      cordond 2>>~/log & sleep $pause; kill -KILL $! || true; wait $! || true
    done
    cordon doctor; await 'grep -q ran runs')sh",
       kRoot);
  expect_the_intruder_got_nothing();
  must("await 'test -e starts-ended'");
  EXPECT_EQ(must("sort -u runs"), "ran\nstatus 1\nstatus 125\n");
  EXPECT_EQ(must("grep -c ran runs"), must("grep -cx 'status 1' runs"));
  must(fmt::format("await 'test \"$(bpftool -j map dump pinned {}/maps/slots)\" = []'", pins_), kRoot);
}

TEST_F(Restarts, ARunThatEndsMeanwhileGetsItsEventsAndTailGoesOn) {
  must(R"sh(
    cordon tail --json >~/tail 2>~/said & echo $! >>~/pids
    { cordon run --events ~/events sh -c 'echo $PPID >up; until test -e dead; do sleep 0.1; done; cat ~/.ssh/id' 2>err || touch ended; } &
    await 'test -s up -a -s ~/said')sh");
  // The launcher waits only briefly for the next cordond, whose start can be slow here.
  must(kKillDaemon + std::string("; kill -STOP $(cat up); touch dead; await 'grep -q denied err'; cordon "
                                 "doctor; kill -CONT $(cat up)"),
       kRoot);
  must("await 'test -e ended && grep -q again ~/said'; fails cordon run --name later cat ~/.ssh/id");
  EXPECT_THAT(events(), testing::ElementsAre(IsEvent("deny", "file.read", home_ + "/.ssh/id")));
  must("await 'grep -q later ~/tail'");
}

TEST_F(Restarts, AnotherBuildTakesOverWithNoGap) {
  must(kStartIntruder);
  const std::string programs =
      "for cgroup in /sys/fs/cgroup/cordon-*; do bpftool cgroup show $cgroup; done | awk '/^[0-9]/ {print "
      "$1}'";
  const std::string before = must(programs, kRoot);
  must(kKillDaemon, kRoot);
  // Only by its name does cordond know a set of programs for its own.
  must(fmt::format("cd {}; mv build-* build-earlier; cordon doctor; test ! -e build-earlier", pins_), kRoot);
  const std::string after = must(programs, kRoot);
  EXPECT_NE(after, before);
  EXPECT_EQ(std::ranges::count(after, '\n'), std::ranges::count(before, '\n'));
  must("await 'test $(bpftool link show | grep -c lsm_mac) -lt 70'", kRoot);
  expect_the_intruder_got_nothing();
}

// A mount in it stops the removal halfway, as a crash would.
TEST_F(Restarts, PinsThatWereRemovedInPartAreUnderNoBuildsName) {
  for (const std::string& set : {pins_ + "/build-earlier", std::string("/sys/fs/bpf/cordon/v0")}) {
    must(kKillDaemon, kRoot);
    must(fmt::format("mkdir -p {0}/busy; mount -t tmpfs none {0}/busy", set), kRoot);
    EXPECT_NE(sh("cordon ps", kRoot).status, 0);
    EXPECT_EQ(sh("test -e " + set, kRoot).status, 1) << set;
    must("umount $(findmnt -rno TARGET | grep '^/sys/fs/bpf/cordon/.*/busy$'); cordon ps", kRoot);
    EXPECT_EQ(must(fmt::format("ls {} | cut -d- -f1", pins_), kRoot), "build\nmaps\n");
  }
}

// For a while both builds' hooks fill and clear one cache.
TEST_F(Restarts, AnotherBuildTakesOverWhileRememberedPathsAreRenamed) {
  must("mkdir -p a/b; echo text >a/b/file; mkfifo go went");
  hold("--deny '/**/keys/*/*'");
  must(
      R"sh(while cat go; do mv a keys; echo >went; cat go; mv keys a; echo >went; done >/dev/null 2>&1 & echo $! >>~/pids)sh");
  EXPECT_EQ(inside(R"sh((top=$PWD; cd a/b
    turn() { : >$top/go; read -r line <$top/went; true <file && echo $1; }
    until test -e $top/done; do turn stale; turn back; sleep 0.2; done >$top/seen; echo end >>$top/seen) >/dev/null 2>&1 &)sh"),
            "");
  must("await 'test -s seen'");
  must(kKillDaemon, kRoot);
  must(fmt::format("cd {}; mv build-* build-earlier; cordon doctor; test ! -e build-earlier", pins_), kRoot);
  EXPECT_EQ(must("sleep 1; touch done; await 'grep -q end seen'; uniq seen"), "back\nend\n");
  stop();
}

TEST_F(Restarts, SandboxesOfAnotherLayoutStayEnforcedAndMustEndFirst) {
  must(kStartIntruder);
  must(kKillDaemon, kRoot);
  must(make_layout_foreign(), kRoot);
  const Result refused = sh("cordon run touch ran", kRoot);
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("sandbox of another version"));
  expect_the_intruder_got_nothing();
  must(fmt::format(R"sh(
    test ! -e ran; cd /sys/fs/bpf/cordon; mv v0 {}; mkdir -p v0/maps
    cordon doctor; test ! -e v0)sh",
                   pins_),
       kRoot);
}

TEST_F(Restarts, AnAttachmentThatAnotherLayoutLeftUnreadableKeepsItsPrograms) {
  must(kKillDaemon, kRoot);
  must(make_layout_foreign() + "; echo other >/run/cordon/attachments/old", kRoot);
  const Result refused = sh("cordon run touch ran", kRoot);
  EXPECT_EQ(refused.status, 125);
  EXPECT_THAT(refused.err, HasSubstr("cannot read /run/cordon/attachments/old"));
  must(fmt::format(R"sh(
    test ! -e ran; rm /run/cordon/attachments/old; mv /sys/fs/bpf/cordon/v0 {}; mkdir /sys/fs/bpf/cordon/v0
    cordon run true)sh",
                   pins_),
       kRoot);
}

TEST_F(Restarts, ASandboxWhoseRecordCannotBeReadIsReported) {
  must(kKillDaemon + std::string("; echo other >/run/cordon/sandboxes/old"), kRoot);
  const auto names_it = HasSubstr("cannot take over the sandbox of /run/cordon/sandboxes/old");
  EXPECT_THAT(sh("cordon doctor", kRoot).out, names_it);
  const Result reloaded = sh("cordon reload", kRoot);
  EXPECT_EQ(reloaded.status, 1);
  EXPECT_THAT(reloaded.err, names_it);
  must("rm /run/cordon/sandboxes/old; cordon reload", kRoot);
}

}  // namespace
}  // namespace cordon::test
