// Many sandboxes, nested ones, and changes made from outside while they run.
#include "daemon_fixture.h"

namespace cordon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Layering : public Enforcing {};

TEST_F(Layering, ManySandboxesKeepTheirOwnPolicies) {
  EXPECT_EQ(must(R"sh(
    for n in 1 2 3 4 5 6; do echo $n >~/.ssh/$n; done
    for n in 1 2 3 4 5 6; do
      cordon run --quiet --read ~/.ssh/$n sh -c "touch up$n; until test -e go; do sleep 1; done; cat ~/.ssh/1 ~/.ssh/2 ~/.ssh/3 ~/.ssh/4 ~/.ssh/5 ~/.ssh/6" >got$n 2>/dev/null &
    done
    await 'test $(ls | grep -c up) = 6'; cat ~/.ssh/id; touch go; wait; cat got?)sh"),
            "secret\n1\n2\n3\n4\n5\n6\n");
}

TEST_F(Layering, ChildCgroupsAreCovered) {
  must(R"sh(
    cordon run --quiet sh -c 'echo $$ >id; until test -e go; do sleep 0.1; done; cat /proc/self/cgroup ~/.ssh/id ~/outside/file' >got 2>&1 &
    await 'test -s id')sh");
  must("cd /sys/fs/cgroup/cordon-*; mkdir -p a/b; cat ~/work/id >a/b/cgroup.procs; touch ~/work/go", kRoot);
  EXPECT_THAT(must("await 'grep -q original got'; cat got"),
              testing::AllOf(HasSubstr("/a/b\n"), HasSubstr("id: Permission denied")));
}

TEST_F(Layering, ANestedRunOnlyNarrows) {
  const Result result =
      confined("--name outer", "cordon run -p open --audit --events inner cat ~/.ssh/id ~/outside/file");
  EXPECT_EQ(result.out, "original\n") << result;
  EXPECT_THAT(events(), Contains(IsEvent("deny", "file.read", home_ + "/.ssh/id")));
  EXPECT_THAT(events("work/inner"), Contains(testing::Field(&Logged::layer, "outer")));
  EXPECT_EQ(confined("", "cordon run --deny ~/outside cat ~/outside/file; echo and; cat ~/outside/file").out,
            "and\noriginal\n");
}

TEST_F(Layering, ADescriptionLeavesOutTheValuesOfVariables) {
  must(R"sh(printf 'extends = ["workspace"]\nenv.set = ["MY_TOKEN=hush"]' >~/p.toml)sh");
  hold("-p ~/p.toml");
  Channel channel = connect_to_cordond();
  channel.send(DescribeRequest{"held"});
  const std::string description = encode(channel.expect<Description>(kForever));
  EXPECT_THAT(description, testing::AllOf(HasSubstr("MY_TOKEN="), testing::Not(HasSubstr("hush"))));
  EXPECT_EQ(inside("echo $MY_TOKEN"), "hush\n");
  stop();
}

TEST_F(Layering, NestingHasALimit) {
  const std::string five = "cordon run cordon run cordon run cordon run cordon run ";
  EXPECT_EQ(must(five + "cordon run echo six"), "six\n");
  const Result result = sh(five + "cordon run cordon run echo seven");
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "");
}

TEST_F(Layering, RulesHoldForFilesAndMountsThatAppearLater) {
  must(R"sh(mkdir m bound
    cordon run --deny m/key --deny later sh -c 'touch up; until cat m/plain; do sleep 0.2; done; cat m/key later bound/id .env; echo end' >got 2>/dev/null &
    await 'test -e up'; echo secret >later; echo secret >saved; mv saved .env)sh");
  must(
      "mount --bind ~/.ssh bound; mount -t tmpfs none m; echo secret >m/key; echo plain >m/new; mv m/new "
      "m/plain",
      kRoot);
  EXPECT_EQ(must("await 'grep -q end got'; cat got"), "plain\nend\n");
}

TEST_F(Layering, AMountIsFollowedWhenAFolderAboveItIsRenamedFromOutside) {
  must("mkdir -p open/m; chown tester open; mount -t tmpfs none open/m; echo secret >open/m/key", kRoot);
  EXPECT_EQ(must(R"sh(
    cordon run --deny shut sh -c 'cd open/m; cat key; while cat key >/dev/null; do sleep 0.2; done; echo refused' >got 2>/dev/null &
    await 'test -s got'; mv open shut; await 'grep -q refused got'; cat got)sh"),
            "secret\nrefused\n");
}

TEST_F(Layering, RenamesFromOutsideNeverShowAMixedPath) {
  // The file is always at a/key or b/lock. Only a mixture of the two would be allowed.
  must(
      "mkdir a b; echo secret >a/key; touch b/lock plain; probe exchange-forever a/key b/lock & echo $! "
      ">>~/pids");
  const std::string flags = "--quiet --deny a/key --deny b/lock";
  EXPECT_EQ(confined(flags, "probe hammer 6 1000 a/key").out, "0\n");
  EXPECT_EQ(confined(flags, "probe hammer 6 500 plain").out, "3000\n");
}

TEST_F(Layering, TenThousandRules) {
  must(
      R"sh({ echo 'extends = ["workspace"]'; echo 'files.deny = ['; seq -f '"data/%g/key",' 10000; echo ']'; } >~/p.toml
    mkdir -p data/9999; echo secret >data/9999/key; echo plain >data/9999/other)sh");
  EXPECT_EQ(confined("-p ~/p.toml", "cat data/9999/key data/9999/other").out, "plain\n");
  EXPECT_THAT(events(), testing::ElementsAre(testing::Field(
                            &Logged::rule, testing::EndsWith("p.toml:10001 files.deny data/9999/key"))));
}

}  // namespace
}  // namespace cordon::test
