// cordond, and the commands that ask it.
#include <iostream>

#include "base/text.h"
#include "daemon_fixture.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

class Daemon : public Enforcing {};

TEST_F(Daemon, DoctorProvesARefusalForAnOrdinaryUser) {
  EXPECT_THAT(must("cordon doctor"), HasSubstr("was refused /proc/uptime"));
  EXPECT_THAT(must("cordon doctor --json"), testing::StartsWith(R"({"enforcing":true,)"));
}

TEST_F(Daemon, TheVerifierKeepsEveryProgramWhole) {
  const std::string counts = must("cordond --verify", kRoot);
  std::cout << counts;
  const std::vector<std::string> lines = split(counts, '\n');
  EXPECT_GT(lines.size(), 40U);
  for (const std::string& line : lines) {
    // A handful of instructions means that the verifier took the judging for dead code.
    const bool judges =
        !testing::Value(line, testing::ContainsRegex(" (sb_delete|gateway_get|getpeername.|recvmsg.)$"));
    EXPECT_GT(std::stoi(line), judges ? 300 : 30) << line;
  }
}

TEST_F(Daemon, AStartMakesTheKernelLookForNoNetworkModule) {
  const std::string asked =
      must(R"sh(usual=$(cat /proc/sys/kernel/modprobe); trap 'echo $usual >/proc/sys/kernel/modprobe' EXIT
    printf '#!/bin/sh\necho "$*" >>/run/asked\n' >/run/modprobe; chmod +x /run/modprobe
    echo /run/modprobe >/proc/sys/kernel/modprobe; cordon run -p base true
    python3 -c 'import socket; socket.if_nametoindex("missing0")' 2>/dev/null || cat /run/asked)sh",
           kRoot);
  EXPECT_THAT(asked, testing::AllOf(HasSubstr("netdev-missing0"), testing::Not(HasSubstr("loopback0"))));
}

TEST_F(Daemon, ListsExplainsAndKills) {
  must(kStartSleeper);
  EXPECT_THAT(must("cordon ps"),
              testing::ContainsRegex(
                  "\nnap +[0-9a-f]{16} +tester .* enforce +0 +0 .* sh -c 'touch up; sleep 1000'\n"));
  EXPECT_THAT(must("cordon ps --json"), HasSubstr(R"("name":"nap")"));
  EXPECT_EQ(sh("cordon run --name nap true").status, 125);
  EXPECT_THAT(must("cordon why --name nap read ~/.ssh/id"), HasSubstr("nap: --read files.read"));
  EXPECT_EQ(sh("cordon why --name nap write ~/.ssh/id").status, 1);
  EXPECT_EQ(must("cordon kill nap; cordon ps --json; await 'test -s status'; cat status"), "[]\n137\n");
}

TEST_F(Daemon, WhyAgreesWithTheKernel) {
  must("mkdir -p a/b/c .git; touch a/x a/b/x a/b/c/x .git/config /tmp/why");
  EXPECT_EQ(must(R"sh(
    rules='--deny a --read a/b --write a/b/c'
    paths='a/x a/b/x a/b/c/x .git/config /tmp/why /dev/fuse /proc/1/cmdline'
    for path in $paths; do
      for op in read write; do
        if cordon why $rules $op $path >/dev/null; then echo $op $path; fi
      done
    done >~/said
    cordon run --quiet $rules sh -c 'for path; do
      if true <$path; then echo read $path; fi
      if true >>$path; then echo write $path; fi
    done' - $paths >~/did 2>/dev/null
    diff ~/said ~/did; wc -l <~/did)sh"),
            "4\n");
}

TEST_F(Daemon, WorksInAHybridCgroupLayout) {
  must(kKillDaemon, kRoot);
  EXPECT_THAT(must(R"sh(
    umount /sys/fs/cgroup; mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/unified /sys/fs/cgroup/old
    mount -t cgroup -o none,name=old none /sys/fs/cgroup/old; mount -t cgroup2 none /sys/fs/cgroup/unified
    cordon doctor)sh",
                   kRoot),
              HasSubstr("mounted at /sys/fs/cgroup/unified"));
  EXPECT_EQ(sh("cordon run cat ~/.ssh/id ~/outside/file").out, "original\n");

  must(kKillDaemon, kRoot);
  must("umount -R /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; cordon doctor", kRoot);
}

}  // namespace
}  // namespace cordon::test
