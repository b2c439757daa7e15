// Rules by host name: what is resolved, and what an answer admits.
#include <fmt/core.h>

#include "base/io.h"
#include "internet.h"

namespace cordon::test {
namespace {

using testing::_;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

using HostNames = Internet;

constexpr const char* kWild = "--net '*.example.org'";

// The first line of each site's page, or "no".
std::string visiting(const std::string& hosts) {
  return fmt::format("for host in {}; do busybox wget -qO- http://$host/ 2>/dev/null || echo no; done",
                     hosts);
}

TEST_F(HostNames, RealClientsNeedNoSettings) {
  EXPECT_EQ(works(fmt::format(R"sh(
    {0} https://example.com/ http://a.example.org/
    busybox wget -qO- http://a.b.example.org/
    python3 -c 'import urllib.request as u; print(u.urlopen("https://example.com/", cafile="/opt/cordon/tls.crt").read().decode(), end="")' 2>/dev/null
    NODE_EXTRA_CA_CERTS=/opt/cordon/tls.crt node -e 'fetch("https://example.com/").then(r => r.text()).then(t => process.stdout.write(t))'
    GIT_SSL_CAINFO=/opt/cordon/tls.crt git clone -q https://example.com/repo.git by-https
    GIT_SSH_COMMAND='{1}' git clone -q a.example.org:/srv/www/repo.git by-ssh
    for clone in by-*; do git -C $clone log --format=%s; done
    socat - TCP:a.example.org:5432 </etc/hosts)sh",
                              kCurl, kSsh),
                  "--net example.com:443 --net '*.example.org'"),
            "site example.com\nsite a.example.org\nsite a.b.example.org\nsite example.com\nsite example.com\n"
            "first\nfirst\nsecret");
}

TEST_F(HostNames, AQuestionAboutAnotherNameNeverLeaves) {
  const std::string others = "evil-example.org example.org.evil.test example.org evil.test";
  const Result result = confined(kWild, visiting("A.Example.ORG a.example.org. " + others));
  EXPECT_EQ(result.out, "site a.example.org\nsite a.example.org\nno\nno\nno\nno\n") << result;
  EXPECT_THAT(log_of("dns"),
              AllOf(HasSubstr("] a.example.org "), Not(HasSubstr("evil")), Not(HasSubstr(" example.org"))));
  EXPECT_THAT(events(),
              Contains(AllOf(IsEvent("deny", "net.resolve", "evil-example.org"), Says("/busybox"))));
  EXPECT_THAT(result.err, HasSubstr("allow with --net evil.test:443"));
  EXPECT_THAT(must(visiting(others)), Not(HasSubstr("no\n")));
}

TEST_F(HostNames, RulesMayBeInCapitalsUnicodeOrWithADot) {
  EXPECT_EQ(
      works(visiting("example.com xn--bcher-kva.example"), "--net EXAMPLE.com.:80 --net BÜCHER.example"),
      "site example.com\nsite xn--bcher-kva.example\n");
}

TEST_F(HostNames, EveryWayOfAskingReachesTheGateway) {
  set_resolv_conf("nameserver 2001:db8:1::53");
  const std::string ways =
      R"sh(for way in '' +tcp '@198.51.100.53' '@198.51.100.53 +tcp' @198.51.100.3; do
    dig +short +tries=1 +time=20 $way evil.test a.example.org; done)sh";
  const Result result = confined(kWild, ways);
  EXPECT_EQ(result.out, "198.51.100.2\n198.51.100.2\n198.51.100.2\n198.51.100.2\n198.51.100.2\n") << result;
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("evil")));
  EXPECT_EQ(total(), 5);
}

// musl does so, and drops a reply that seems to come from elsewhere.
TEST_F(HostNames, AnUnconnectedSocketSeesTheServerThatItAsked) {
  EXPECT_EQ(works(R"sh(python3 -c '
from socket import *
for family, server in (AF_INET, "198.51.100.53"), (AF_INET6, "2001:db8:1::53"), (AF_INET6, "::ffff:198.51.100.53"):
    s = socket(family, SOCK_DGRAM)
    s.sendto(b"id\1\0\0\1" + bytes(6) + b"\1A\7exAMple\3org\0\0\1\0\1", (server, 53))
    reply, source = s.recvfrom(512)
    print(*source[:2], b"exAMple" in reply, inet_ntoa(reply[-4:]))')sh",
                  kWild),
            "198.51.100.53 53 True 198.51.100.2\n2001:db8:1::53 53 True 198.51.100.2\n"
            "::ffff:198.51.100.53 53 True 198.51.100.2\n");
}

TEST_F(HostNames, TheStubOfSystemdResolvedWorks) {
  must(R"sh(mkdir -p /run/systemd/resolved.conf.d
    printf '[Resolve]\nDNS=198.51.100.53\nDNSSEC=no\nLLMNR=no\nMulticastDNS=no\n' >/run/systemd/resolved.conf.d/test.conf
    LD_LIBRARY_PATH=$(echo /srv/programs/usr/lib/*/systemd) $(find /srv/programs -name systemd-resolved -type f -executable) >~/log 2>&1 &
    echo $! >>~/pids
    await 'test -s /run/systemd/resolve/stub-resolv.conf && ss -Hlun | grep -q 127.0.0.53'
    ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf)sh",
       kRoot);
  const Result result = confined(kWild, visiting("a.example.org evil.test"));
  EXPECT_EQ(result.out, "site a.example.org\nno\n") << result;
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("evil")));
  EXPECT_EQ(must(visiting("evil.test")), "site evil.test\n");
}

TEST_F(HostNames, AliasesLongAnswersAndOtherRecordsWork) {
  EXPECT_EQ(works(visiting("www.example.org six.example.org") + R"sh(
    dig +short middle.cdn.test a.example.org TXT a.example.org HTTPS
    getent ahostsv4 many.example.org | grep -c STREAM
    dig +noall +answer brief.example.org | cut -f 2 | tail -c 2)sh",
                  kWild),
            "site www.example.org\nsite six.example.org\nedge.cdn.test.\n198.51.100.2\n\"hello\"\n101\n1\n");
  EXPECT_EQ(confined(kWild, visiting("www.example.org edge.cdn.test")).out, "site www.example.org\nno\n");
}

TEST_F(HostNames, AnAddressOutlastsItsTimeToLive) {
  EXPECT_EQ(works(fmt::format("{} brief.example.org >/dev/null; sleep 2; probe talk tcp 198.51.100.2:5432\n"
                              "{} --resolve brief.example.org:80:198.51.100.2 http://brief.example.org/",
                              kDig, kCurl),
                  kWild),
            "secret\nsite brief.example.org\n");
}

TEST_F(HostNames, SearchDomainsWorkAndRaiseNoAlarm) {
  set_resolv_conf("nameserver 198.51.100.53\nsearch other.test corp.test example.org\noptions ndots:5");
  EXPECT_EQ(works(visiting("a example.com db"), "--net a.example.org --net example.com --net db:80"),
            "site a\nsite example.com\nsite db\n");
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("example.com.")));
  // The name resolves under the search domain, but the server would be told another.
  EXPECT_EQ(confined(kWild, visiting("evil.test")).out, "no\n");
  EXPECT_THAT(log_of("web"), Not(HasSubstr("evil")));
}

TEST_F(HostNames, TheResolversFilesAreFollowedDuringARun) {
  set_resolv_conf("nameserver 192.0.2.2");
  must("echo 198.51.100.2 Listed.example.org unlisted.test >>/etc/hosts", kRoot);
  must(R"sh({ await 'test -e ready'; echo 198.51.100.3 late.example.org >>/etc/hosts
    echo nameserver 198.51.100.53 >/etc/resolv.conf; touch changed; } &)sh",
       kRoot);
  const Result result = confined(
      kWild,
      visiting("listed.example.org unlisted.test a.example.org") +
          "\nprobe talk tcp 198.51.100.2:5432; touch ready; until test -e changed; do sleep 0.1; done\n" +
          visiting("a.example.org late.example.org"));
  EXPECT_EQ(result.out, "site listed.example.org\nno\nno\nsecret\nsite a.example.org\nbackend\n") << result;
}

// The first server is a VPN's: it alone knows the company's names, and it refuses all others.
TEST_F(HostNames, ServersAreAskedInTheirOrderEachTime) {
  must(
      R"sh(ip netns exec internet dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --user=root \
    --listen-address=198.51.100.3 --pid-file=/srv/vpn.pid --host-record=inside.example.org,198.51.100.2; cat /srv/vpn.pid >>~/pids)sh",
      kRoot);
  const std::string visits = visiting("a.example.org inside.example.org a.example.org inside.example.org");
  const std::string sites = "site a.example.org\nsite inside.example.org\n";
  set_resolv_conf("nameserver 198.51.100.3\nnameserver 198.51.100.53");
  EXPECT_EQ(must(visits), sites + sites);
  EXPECT_EQ(confined(kWild, visits).out, sites + sites);
  set_resolv_conf("nameserver 198.51.100.53\nnameserver 198.51.100.3");
  EXPECT_EQ(confined(kWild, visits).out, must(visits));
}

TEST_F(HostNames, ARunGoesOnWhenTheNetworkBecomesOneOfIpv6Alone) {
  hold("--net example.com --net six.example.org");
  const std::string ask = fmt::format("{} https://example.com/", kCurl);
  EXPECT_EQ(inside(ask), "site example.com\n");
  must("ip address delete 198.51.100.1/24 dev uplink", kRoot);
  set_resolv_conf("nameserver 2001:db8:1::53");
  const std::string answers =
      inside(fmt::format("{0}; {1} http://six.example.org/; {1} https://evil.test/ 2>/dev/null", ask, kCurl));
  must("ip address add 198.51.100.1/24 dev uplink", kRoot);
  EXPECT_EQ(answers, "site example.com\nsite six.example.org\n");
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("evil")));
  set_resolv_conf("nameserver 198.51.100.53");
  EXPECT_EQ(inside(fmt::format("{} -4 https://example.com/", kCurl)), "site example.com\n");
  stop();
}

TEST_F(HostNames, AnAnswerAdmitsOnlyItsPortsAndOnlyAfterwards) {
  const std::string talk = "probe talk tcp 198.51.100.2:5432";
  const std::string ask = std::string(kDig) + " a.example.org >/dev/null; ";
  EXPECT_NE(confined("--net a.example.org:5432", talk).status, 0);
  const Result result = confined("--net a.example.org:22 --net example.com:5432", ask + talk);
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(events(), Contains(AllOf(IsEvent("deny", "net.connect", "198.51.100.2:5432"),
                                       Says(R"("name":"a.example.org")"))));
  EXPECT_THAT(result.err,
              AllOf(HasSubstr("198.51.100.2:5432 [a.example.org]"), HasSubstr("--net a.example.org:5432")));
  EXPECT_NE(confined("--net a.example.org", ask + "probe sendto udp 198.51.100.2:123").status, 0);
  EXPECT_EQ(read_file("/srv/hits"), "");
  EXPECT_EQ(works(ask + talk + "; probe talk udp 198.51.100.2:123",
                  "--net a.example.org:5432 --net udp://a.example.org:123"),
            "secret\nsecret\n");
}

TEST_F(HostNames, AnAnswerAdmitsOnlyItsOwnSandbox) {
  must(
      fmt::format("cordon run --name first {} sh -c '{} a.example.org; probe talk tcp 198.51.100.2:5432 >up; "
                  "sleep 1000' &"
                  "await 'test -s up'",
                  kWild, kDig));
  EXPECT_NE(confined(kWild, "probe talk tcp 198.51.100.2:5432").status, 0);
  EXPECT_EQ(read_file("/srv/hits"), "hit\n");
  must("cordon kill first");
}

TEST_F(HostNames, NoNameAdmitsThisMachineOrItsLink) {
  must(R"sh(probe serve tcp [::]:80 >>~/pids; probe serve tcp [::]:7000 >>~/pids
    ip route add 169.254.7.7 dev uplink; ip route add 239.1.2.3 dev uplink)sh",
       kRoot);
  const std::string tries = R"sh(for name in loop mapped zero own link; do for port in 80 7000; do
    echo hi | socat - TCP:$name.example.org:$port,connect-timeout=5 || true; done; done
    echo hi | socat - UDP:group.example.org:7000)sh";
  const Result result = confined("--net '*.example.org' --net 'udp://*.example.org'", tries);
  EXPECT_EQ(result.out, "") << result;
  EXPECT_NE(sh("test -e hits").status, 0);
  EXPECT_THAT(events(),
              AllOf(Each(Says("a name does not admit")), Contains(IsEvent("deny", _, "198.51.100.1:7000")),
                    Contains(IsEvent("deny", _, "169.254.7.7:80")),
                    Contains(IsEvent("deny", _, "udp://239.1.2.3:7000"))));
  EXPECT_THAT(result.err, HasSubstr("allow with --net 198.51.100.1:7000"));
  EXPECT_EQ(works("for name in loop own; do echo hi | socat - TCP:$name.example.org:7000; done",
                  "--net '*.example.org' --net localhost:7000 --net 198.51.100.1:7000"),
            "secretsecret");
}

TEST_F(HostNames, ANameThatChangesItsAnswerToLoopbackGainsNothing) {
  must(R"sh(probe serve tcp 127.0.0.1:80 >>~/pids; probe serve tcp 127.0.0.1:5432 >>~/pids
    answer() { echo $1 moving.example.org >/srv/moving; kill -HUP $(cat /srv/dns.pid); await "busybox nslookup moving.example.org | grep -q $1"; }
    answer 198.51.100.2
    { await 'test -e ready'; answer 127.0.0.1; touch changed; } &)sh",
       kRoot);
  const std::string visit =
      visiting("moving.example.org") + "; echo hi | socat - TCP:moving.example.org:5432; echo\n";
  const Result result =
      confined(kWild, visit + "touch ready; until test -e changed; do sleep 0.1; done\n" + visit);
  EXPECT_EQ(result.out, "site moving.example.org\nsecret\nno\n\n") << result;
  EXPECT_NE(sh("test -e hits").status, 0);
  EXPECT_EQ(must("echo hi | socat - TCP:moving.example.org:5432"), "secret");
}

TEST_F(HostNames, AnAddressThatTheMachineGainsLaterIsNotAdmitted) {
  must(R"sh(echo 203.0.113.9 gained.example.org >>/etc/hosts; probe serve tcp 0.0.0.0:7000 >>~/pids
    { await 'test -e ready'; ip address add 203.0.113.9/32 dev uplink; touch changed; } &)sh",
       kRoot);
  EXPECT_NE(
      confined(kWild,
               "touch ready; until test -e changed; do sleep 0.1; done; probe talk tcp 203.0.113.9:7000")
          .status,
      0);
  EXPECT_NE(sh("test -e hits").status, 0);
  EXPECT_THAT(events(), Contains(IsEvent("deny", "net.connect", "203.0.113.9:7000")));
  EXPECT_EQ(must("probe talk tcp 203.0.113.9:7000; ip address delete 203.0.113.9/32 dev uplink", kRoot),
            "secret\n");
}

TEST_F(HostNames, ADenialBeatsAGrant) {
  const std::string flags = policy(
      "allow = ['*.example.org']\ndeny = ['gist.example.org', 'a.example.org:5432', 'a.b.example.org:80', "
      "'198.51.100.3', '127.0.0.0/8', '198.51.100.53']");
  const Result result = confined(
      flags,
      visiting("gist.example.org cloak.example.org backend.example.org a.b.example.org a.example.org") +
          "; echo hi | socat - TCP:a.example.org:5432");
  EXPECT_EQ(result.out, "no\nno\nno\nno\nsite a.example.org\n") << result;
  EXPECT_EQ(read_file("/srv/hits") + log_of("backend"), "");
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("] gist")));
  EXPECT_THAT(events(), AllOf(Contains(Says("network.deny gist.example.org")),
                              Contains(Says("network.deny a.example.org:5432")),
                              Contains(Says("network.deny a.b.example.org:80")),
                              Contains(Says("network.deny 198.51.100.3"))));
}

TEST_F(HostNames, BesideAnOpenNetworkADeniedNameIsOnlyHidden) {
  const std::string flags = policy("allow = ['*']\ndeny = ['evil.test']");
  EXPECT_EQ(confined(flags, visiting("example.com evil.test 198.51.100.2")).out,
            "site example.com\nno\nsite 198.51.100.2\n");
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("evil")));
  EXPECT_THAT(must("cordon check ~/policy.toml"),
              HasSubstr("evil.test hides only the name: the host can still be reached by address"));
}

TEST_F(HostNames, AuditingReportsAndLetsThrough) {
  const Result result = confined("--audit --net a.example.org:80",
                                 visiting("a.example.org evil.test") +
                                     "; probe talk tcp 198.51.100.2:5432; probe talk udp 198.51.100.2:123");
  EXPECT_EQ(result.out, "site a.example.org\nsite evil.test\nsecret\nsecret\n") << result;
  EXPECT_THAT(events(),
              AllOf(Contains(IsEvent("audit", "net.resolve", "evil.test")),
                    Contains(AllOf(IsEvent("audit", "net.connect", "198.51.100.2:80"), Says("evil.test"))),
                    Contains(IsEvent("audit", "net.connect", "198.51.100.2:5432")),
                    Contains(IsEvent("audit", "net.connect", "udp://198.51.100.2:123")),
                    Each(Not(IsEvent("deny", _, _)))));
}

}  // namespace
}  // namespace cordon::test
