// The files in /etc/cordon/guardrails.d.
#include <fmt/core.h>

#include "administered.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kDenyOutside = "files.deny = ['~/outside']";
constexpr const char* kReadOutside = "cat ~/outside/file 2>/dev/null || echo refused";

class Guardrails : public Administered {};

TEST_F(Guardrails, NarrowEverySandboxAndNoFlagLiftsThem) {
  EXPECT_EQ(confined("", kReadOutside).out, "original\n");
  guard("data", kDenyOutside);
  for (const char* flags : {"", "-p open", "--audit", "--read ~/outside/file"}) {
    const Result result = confined(flags, kReadOutside);
    EXPECT_EQ(result.out, "refused\n") << flags;
    EXPECT_THAT(result.err, HasSubstr("only the administrator can change guardrail:data"));
    EXPECT_THAT(events(),
                ElementsAre(AllOf(IsEvent("deny", "file.read", home_ + "/outside/file"),
                                  OfLayer("guardrail:data"), Says("data.toml:1 files.deny ~/outside"))));
  }
  EXPECT_EQ(confined("-p open", kReadOutside, kRoot).out, "refused\n");
  EXPECT_EQ(confined("", fmt::format("cordon run -p open sh -c '{}'", kReadOutside)).out, "refused\n");
  EXPECT_EQ(must(fmt::format("cordon learn -o ~/learnt sh -c '{}'", kReadOutside)), "refused\n");
  EXPECT_EQ(must(kReadOutside), "original\n");
  const Result why = sh("cordon why read ~/outside/file");
  EXPECT_EQ(why.status, 1);
  EXPECT_THAT(why.out,
              HasSubstr("guardrail:data: /etc/cordon/guardrails.d/data.toml:1 files.deny ~/outside"));
  EXPECT_THAT(confined("", "cordon why read ~/outside/file").out, HasSubstr("guardrail:data: "));
}

TEST_F(Guardrails, GrantNothingAndARefusalByBothCountsOnce) {
  guard("keys", "files.deny = ['~/.ssh']\nfiles.write = ['~/outside']");
  EXPECT_EQ(confined("", "exec 2>/dev/null; cat ~/.ssh/id; echo new >~/outside/file; cat ~/outside/file").out,
            "original\n");
  EXPECT_THAT(
      events(),
      Contains(AllOf(IsEvent("deny", "file.read", home_ + "/.ssh/id"), OfLayer("guardrail:keys"))).Times(1));
  EXPECT_THAT(events(), Contains(AllOf(Says(".ssh/id"), OfLayer("run"))).Times(0));
}

TEST_F(Guardrails, LeaveOrdinaryWorkAlone) {
  guard("keys",
        "extends = ['credentials']\nfiles.protect = ['.git/hooks']\nnetwork.deny = ['127.0.0.1:7411', "
        "'10.0.0.0/8']");
  EXPECT_EQ(
      works(
          R"sh(git init -q new; mkdir a; mv a new/b; echo x >$TMPDIR/x; ps >/dev/null; script -qc true /dev/null
    socat TCP-LISTEN:7411,bind=127.0.0.1 EXEC:'echo own' & until socat -u TCP:127.0.0.1:7411 - 2>/dev/null; do sleep 0.1; done
    bwrap --unshare-all --ro-bind / / --tmpfs /mnt --proc /proc sh -c 'echo in >/mnt/x; cat /mnt/x')sh"),
      "own\nin\n");
}

TEST_F(Guardrails, OneThatOnlyAuditsRefusesNothing) {
  guard("trial", "files.deny = ['~/outside']\naudit.only = true");
  EXPECT_EQ(confined("", kReadOutside).out, "original\n");
  EXPECT_THAT(events(), ElementsAre(AllOf(IsEvent("audit", "file.read", home_ + "/outside/file"),
                                          OfLayer("guardrail:trial"))));
  EXPECT_EQ(confined("--deny ~/outside", kReadOutside).out, "refused\n");
}

TEST_F(Guardrails, ShutAddressesSocketsProgramsAndVariables) {
  must("probe serve unix ~/socket >>~/pids");
  const std::string script =
      fmt::format(R"sh(exec 2>/dev/null; socat -u /dev/null UNIX:$HOME/socket && echo unix
    socat -u /dev/null TCP:198.51.100.2:22 && echo address; {} -o /dev/null https://example.com/ -4 && echo gateway
    /usr/bin/id >/dev/null && echo program; printenv TEAM_SECRET)sh",
                  kCurl);
  const auto run = [&] {
    return sh(fmt::format("TEAM_SECRET=kept cordon run --unix ~/socket --net 198.51.100.2:22 --net "
                          "example.com:443 --keep-env TEAM_SECRET sh -c '{}'",
                          script))
        .out;
  };
  EXPECT_EQ(run(), "unix\naddress\ngateway\nprogram\nkept\n");
  guard("all",
        "files.deny = ['~/socket']\nnetwork.deny = ['198.51.100.2', '2001:db8:1::2']\nexec.deny = "
        "['/usr/bin/id']\nenv.deny = ['TEAM_*']");
  EXPECT_EQ(run(), "");
}

TEST_F(Guardrails, DenyHostNamesWhateverTheSandboxAllows) {
  const std::string fetch = fmt::format(
      "for host in gist a; do {} -o /dev/null https://$host.example.org/ 2>/dev/null && echo $host; done",
      kCurl);
  hold("--net '*'");
  EXPECT_EQ(inside(fetch), "gist\na\n");
  guard("hosts", "network.deny = ['gist.example.org']");
  EXPECT_EQ(inside(fetch), "a\n");
  stop();
  for (const char* flags : {"--net '*.example.org'", "--net '*'", "--audit"}) {
    EXPECT_EQ(confined(flags, fetch).out, "a\n") << flags;
    EXPECT_THAT(events(), Contains(AllOf(IsEvent("deny", "net.resolve", "gist.example.org"),
                                         OfLayer("guardrail:hosts"), Says("hosts.toml:1"))));
  }
  EXPECT_THAT(confined("--net '*.example.org'",
                       std::string(kCurl) + " -H 'Host: gist.example.org' http://a.example.org/")
                  .out,
              HasSubstr("guardrail:hosts"));
  guard("hosts", "network.deny = ['gist.example.org']\naudit.only = true");
  EXPECT_EQ(confined("--net '*.example.org'", fetch).out, "gist\na\n");
  EXPECT_THAT(events(), Contains(AllOf(IsEvent("audit", "net.resolve", "gist.example.org"),
                                       OfLayer("guardrail:hosts"))));
}

TEST_F(Guardrails, AProxyIsNotAskedForADeniedAddress) {
  const std::string flags = policy("allow = ['*']\nproxy = 'http://198.51.100.80:3128'");
  const std::string fetch = std::string(kCurl) + " -o /dev/null -w '%{http_code}' http://198.51.100.2/";
  EXPECT_NE(confined(flags, fetch).out, "403");
  EXPECT_THAT(events(), IsEmpty());
  guard("addresses", "network.deny = ['198.51.100.2']");
  EXPECT_EQ(confined(flags, fetch).out, "403");
  EXPECT_THAT(events(), ElementsAre(AllOf(IsEvent("deny", "net.connect", "198.51.100.2:80"),
                                          OfLayer("guardrail:addresses"))));
}

TEST_F(Guardrails, AUsersLinksBreakNothing) {
  must(
      R"sh(cd; long=$(printf 'x%.0s/' $(seq 1900)); ln -s l1/$long .aws; for n in 1 2 3 4 5; do ln -s l$((n + 1))/$long l$n; done)sh");
  guard("keys", "files.deny = ['~/.aws', '~/outside']");
  EXPECT_EQ(confined("-p open", kReadOutside).out, "refused\n");
  must("rm ~/.aws");
}

TEST_F(Guardrails, AReloadReachesRunningSandboxesAndOutlastsCordond) {
  hold("");
  EXPECT_EQ(inside(kReadOutside), "original\n");
  guard("data", kDenyOutside);
  EXPECT_EQ(inside(kReadOutside), "refused\n");
  must("cordon update held -p open");
  // A killed cordond loses what it has not stored yet.
  must("await 'cordon log --sandbox held --op policy.change --last 1 | grep -q replaced'");
  must(kKillDaemon, kRoot);
  EXPECT_EQ(inside(kReadOutside), "refused\n");
  must("cordon doctor", kRoot);
  EXPECT_EQ(inside(kReadOutside), "refused\n");
  must(
      "rm /etc/cordon/guardrails.d/data.toml; kill -HUP $(cat /run/cordon/lock); await '! cordon why --name "
      "held read ~/outside/file | grep -q guardrail'",
      kRoot);
  EXPECT_EQ(inside(kReadOutside), "original\n");
  stop();
  EXPECT_THAT(logged("--decision deny --target outside/file"),
              AllOf(testing::SizeIs(3), testing::Each(Says("data.toml:1"))));
  EXPECT_THAT(logged("--sandbox held --op policy.change"), testing::SizeIs(3));
}

TEST_F(Guardrails, ABrokenFileKeepsItsLastGoodRulesAndSaysSo) {
  guard("data", kDenyOutside);
  put("guardrails.d/data.toml", "files.deny = ['outside']");
  const Result reload = sh("cordon reload", kRoot);
  EXPECT_EQ(reload.status, 1);
  EXPECT_THAT(reload.err,
              AllOf(HasSubstr("keeps its last good rules"), HasSubstr("data.toml:1"), HasSubstr("relative")));
  EXPECT_EQ(confined("", kReadOutside).out, "refused\n");
  // A reboot leaves no more than this.
  restart_daemon("cordond --remove; test ! -e /sys/fs/bpf/cordon; test ! -e /run/cordon");
  EXPECT_EQ(confined("", kReadOutside).out, "refused\n");
  EXPECT_THAT(sh("cordon doctor").out, HasSubstr("keeps its last good rules"));
  EXPECT_THAT(must("cordon metrics"), HasSubstr("\ncordon_problems 1\n"));
  EXPECT_THAT(logged("--op policy.error"), Not(IsEmpty()));
}

TEST_F(Guardrails, OneThatWasNeverGoodStopsNewSandboxes) {
  put("guardrails.d/data.toml", kDenyOutside);
  EXPECT_THAT(sh("chown tester /etc/cordon/guardrails.d/data.toml; cordon reload", kRoot).err,
              HasSubstr("others than root"));
  const Result result = confined("", "echo ran");
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("data.toml"));
  must("chown root /etc/cordon/guardrails.d/data.toml; cordon reload", kRoot);
  EXPECT_EQ(confined("", "echo ran").out, "ran\n");
}

TEST_F(Guardrails, EveryLayerCountsWhenThereAreAsManyAsCanBe) {
  must("for n in $(seq 16); do echo $n >~/outside/$n; done");
  must(
      R"sh(for n in $(seq 6); do echo "files.deny = ['~/outside/$n']" >/etc/cordon/guardrails.d/$n.toml; done; cordon reload)sh",
      kRoot);
  for (int number = 7; number <= 10; number++)
    attach(fmt::format("extends = ['open']\nfiles.deny = ['~/outside/{}']", number), "");
  EXPECT_THAT(sh("cordon attach --cgroup /team/inner -p open", kRoot).err, HasSubstr("at most 4"));
  std::string nest;
  for (int number = 11; number <= 16; number++)
    nest += fmt::format("cordon run --quiet --deny ~/outside/{} ", number);
  EXPECT_EQ(in_team(nest + "sh -c 'cat ~/outside/* 2>/dev/null; echo own >/tmp/own; rm /tmp/own'"),
            "original\n");
  put("guardrails.d/0.toml", kDenyOutside);
  EXPECT_THAT(sh("cordon reload", kRoot).err, HasSubstr("0.toml: there are at most 6"));
}

TEST_F(Guardrails, RootCanLiftThemWithOrWithoutCordond) {
  guard("data", kDenyOutside);
  attach("extends = ['open']\nfiles.deny = ['~/outside']");
  hold("");
  EXPECT_THAT(sh("cordond --release").err, HasSubstr("only root"));
  EXPECT_THAT(sh("cordon reload").err, HasSubstr("only root"));
  EXPECT_NE(confined("-p open", "cordond --release", kRoot).status, 0);
  EXPECT_EQ(inside(kReadOutside) + in_team(kReadOutside), "refused\nrefused\n");
  must(std::string(kKillDaemon) + "; cordond --release", kRoot);
  EXPECT_EQ(inside(kReadOutside) + in_team(kReadOutside), "original\noriginal\n");
  EXPECT_THAT(inside("cat ~/.ssh/id"), HasSubstr("Permission denied"));
  EXPECT_THAT(sh("cordon doctor", kRoot).out, HasSubstr("are lifted"));
  EXPECT_THAT(must("cordon metrics"), HasSubstr("\ncordon_released 1\n"));
  EXPECT_EQ(inside(kReadOutside), "original\n");
  must("cordon reload", kRoot);
  EXPECT_EQ(inside(kReadOutside) + in_team(kReadOutside), "refused\noriginal\n");
  stop();
  EXPECT_THAT(logged("--op policy.release"), testing::SizeIs(1));
}

// scripts/test boots these with cordon.release.
class BootedReleased : public Machine {};

TEST_F(BootedReleased, NothingOfTheAdministratorsHoldsUntilAReload) {
  must(R"sh(mkdir -p /etc/cordon/guardrails.d /etc/cordon/attachments.d /sys/fs/cgroup/team
    echo "files.deny = ['~/outside']" >/etc/cordon/guardrails.d/data.toml
    echo "attach.cgroup = '/team'" >/etc/cordon/attachments.d/nothing.toml; cordon ps)sh",
       kRoot);
  const std::string in_team = "echo $$ >/sys/fs/cgroup/team/cgroup.procs; exec /bin/echo ran";
  EXPECT_EQ(confined("", kReadOutside).out + sh(in_team, kRoot).out, "original\nran\n");
  must(fmt::format("cordon reload; {}; cordon doctor", kKillDaemon), kRoot);
  EXPECT_EQ(confined("", kReadOutside).out + sh(in_team, kRoot).out, "refused\n");
  must(fmt::format("{}; {}; cordon doctor", kKillDaemon, make_layout_foreign()), kRoot);
  EXPECT_EQ(confined("", kReadOutside).out + sh(in_team, kRoot).out, "refused\n");
}

}  // namespace
}  // namespace cordon::test
