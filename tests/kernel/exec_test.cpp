// `cordon exec`. Its terminal is tested in terminal_test.cpp.
#include "machine.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using Exec = Enforcing;

TEST_F(Exec, ItGetsTheSandboxsPolicyVariablesAndFolder) {
  must("mkdir ~/lib sub; echo granted >~/lib/a");
  hold("--read ~/lib");
  const Result result =
      sh("cd /; API_TOKEN=mine OTHER=mine cordon exec held -- sh -c 'cat ~/lib/a ~/.ssh/id; env; pwd -P; "
         "echo $TMPDIR >tmp; exit 7'");
  EXPECT_EQ(result.status, 7) << result;
  EXPECT_THAT(result.out, AllOf(HasSubstr("granted"), Not(HasSubstr("secret")), Not(HasSubstr("mine")),
                                testing::EndsWith(home_ + "/work\n")));
  EXPECT_EQ(inside("echo $TMPDIR"), must("cat tmp"));
  EXPECT_EQ(must("cd sub; echo piped | cordon exec held sh -c 'cat; pwd'"),
            "piped\n" + home_ + "/work/sub\n");
  EXPECT_EQ(sh("cordon exec held no-such-program").status, 127);
  EXPECT_THAT(must("cordon log --op sandbox.exec -n 1"), HasSubstr("no-such-program"));
  stop();
  EXPECT_THAT(events(), testing::Contains(IsEvent("deny", "file.read", home_ + "/.ssh/id")));
}

TEST_F(Exec, ItComesUnderTheSandboxsLimits) {
  must(R"(printf 'extends = ["workspace"]\nlimits.pids = 8' >~/few.toml)");
  hold("-p ~/few.toml");
  const std::string forks = " sh -c 'for n in $(seq 12); do sleep 100 & done; echo all'";
  EXPECT_THAT(sh("cordon exec held" + forks).out, Not(HasSubstr("all")));
  EXPECT_EQ(must("cordon run" + forks), "all\n");
  stop();
}

TEST_F(Exec, WhatItStartedEndsWithItAndTheSandboxGoesOn) {
  hold("");
  must(
      "cordon exec held sh -c 'setsid sleep 1000 & echo $! >pid'; await '! grep -qs State:.S /proc/$(cat "
      "pid)/status'");
  must(
      "rm pid; cordon exec held sh -c 'echo $$ >pid; exec sleep 1000' & await 'test -s pid'; kill -KILL $!;"
      "await '! grep -qs State:.S /proc/$(cat pid)/status'; await '! ls -d /sys/fs/cgroup/cordon-*/exec-* "
      "2>/dev/null'");
  EXPECT_EQ(sh("rm pid; cordon exec held sh -c 'echo $$ >pid; exec sleep 1000' & await 'test -s pid'; kill "
               "$!; wait $!")
                .status,
            143);
  EXPECT_EQ(inside("echo alive"), "alive\n");
  stop();
}

TEST_F(Exec, ItsCommandEndsWithItsWholeJobWhileCordondIsStopped) {
  hold("");
  must(R"sh(setsid cordon exec held sh -c 'echo $$ >pid; exec sleep 1000' >/dev/null 2>&1 & echo $! >job
    await 'test -s pid'; await 'grep -qs State:.S /proc/$(cat pid)/status')sh");
  must("kill -STOP $(cat /run/cordon/lock)", kRoot);
  const Result ended = sh("kill -KILL -$(cat job) && await '! grep -qs State:.S /proc/$(cat pid)/status'");
  must("kill -CONT $(cat /run/cordon/lock)", kRoot);
  EXPECT_EQ(ended.status, 0) << ended;
  EXPECT_EQ(inside("echo alive"), "alive\n");
  stop();
}

TEST_F(Exec, OnlyItsUserJoinsAndOnlyFromOutside) {
  hold("");
  for (const Result& refused :
       {sh("cordon exec held touch ran", kOtherUser), sh("cordon exec held touch ran", kRoot),
        sh("cordon exec nobody touch ran"), confined("", "cordon exec held touch ran"),
        sh("unshare -Ucn cordon exec held touch ran")})
    EXPECT_EQ(refused.status, 125) << refused;
  must("test ! -e ran; cordon exec held touch ran; test -e ran");
  stop();
}

}  // namespace
}  // namespace cordon::test
