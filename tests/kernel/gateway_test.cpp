// The gateway as a process: its rights, its limits, its death, and sandboxes around it.
#include <fmt/core.h>

#include "base/io.h"
#include "daemon_fixture.h"
#include "internet.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kVisit = "busybox wget -qO- http://a.example.org/";
constexpr const char* kPage = "site a.example.org\n";

class Gateway : public Internet {
 protected:
  void TearDown() override {
    Internet::TearDown();
    EXPECT_EQ(
        must("bpftool -j map dump pinned /sys/fs/bpf/cordon/v*/maps/admissions; bpftool -j map dump pinned "
             "/sys/fs/bpf/cordon/v*/maps/slots; await '! pgrep -x cordon-gateway >/dev/null'",
             kRoot),
        "[]\n[]\n");
  }
};

TEST_F(Gateway, APolicyWithNoNamesHasNone) {
  hold("--net '*'");
  EXPECT_EQ(inside(kVisit), kPage);
  EXPECT_NE(sh("pgrep -x cordon-gateway").status, 0);
  stop();
}

TEST_F(Gateway, ItHasNoPrivilegesAndItsConnectionsAreTheUsers) {
  const std::string rights =
      "grep -E '^(Uid|Gid|CapEff|CapPrm|NoNewPrivs|Seccomp|Threads):' /proc/$(pgrep -x "
      "cordon-gateway)/status | xargs";
  const auto rights_of = [](int id) {
    return fmt::format(
        "Uid: {0} {0} {0} {0} Gid: {0} {0} {0} {0} Threads: 1 CapPrm: {1:016} CapEff: {1:016} NoNewPrivs: 1 "
        "Seccomp: 2\n",
        id, 0);
  };
  hold("--net a.example.org");
  EXPECT_EQ(must(rights), rights_of(2001));
  EXPECT_THAT(inside(fmt::format("kill {}", must("pgrep -x cordon-gateway"))), HasSubstr("not permitted"));
  EXPECT_EQ(inside(kVisit), kPage);
  must(
      "nft 'add table ip users; add chain ip users out { type filter hook output priority 0; };"
      "add rule ip users out oifname uplink meta skuid 2001 tcp dport 80 reject'",
      kRoot);
  EXPECT_THAT(inside(kVisit), HasSubstr("502"));
  must("nft delete table ip users; rm up ~/events; chmod 777 .", kRoot);
  stop();
  hold("-p open --net a.example.org", kRoot);
  EXPECT_EQ(must(rights), rights_of(65534));
  stop();
}

// A shell in its cgroup stands in for a gateway that hostile bytes have taken over.
TEST_F(Gateway, ItIsConfinedItself) {
  hold("--net a.example.org:22 --read ~/.ssh");
  EXPECT_EQ(inside("cat ~/.ssh/id"), "secret\n");
  const Result result = sh(R"sh(cgroup=$(echo /sys/fs/cgroup/cordon-*-gateway)
    exec bash -c "echo \$\$ >$cgroup/cgroup.procs; read -r line </etc/hosts && echo \$line; read -r line <~/.ssh/id && echo \$line
      echo x >made; echo hi >/dev/tcp/198.51.100.2/5432; echo hi >/dev/udp/198.51.100.2/123")sh",
                           kRoot);
  EXPECT_EQ(result.out, "127.0.0.1 localhost\n") << result;
  EXPECT_NE(sh("test -e made").status, 0);
  EXPECT_EQ(read_file("/srv/hits"), "");
  stop();
  EXPECT_THAT(events(), Contains(IsEvent("deny", "net.connect", "198.51.100.2:5432")));
}

TEST_F(Gateway, NobodyElseCanUseIt) {
  hold("--net a.example.org --net localhost --net udp://localhost");
  const std::string direct =
      must(R"sh(port() { ss -Hlnp4 $1 | awk '/cordon-gateway/ {sub(/.*:/, "", $4); print $4}'; }
    echo "dig +short +tries=1 +time=1 -p $(port -u) @127.0.0.1 a.example.org | grep -c 198.51"
    echo "curl -s --max-time 1 -H 'Host: a.example.org' http://127.0.0.1:$(port -t)/ | grep -c site; true")sh",
           kRoot);
  EXPECT_THAT(direct, testing::ContainsRegex("-p [0-9]+ .*:[0-9]+/"));
  EXPECT_EQ(sh(direct, kOtherUser).out, "0\n0\n");
  EXPECT_EQ(inside(direct), "0\n0\n");
  EXPECT_EQ(log_of("dns") + log_of("web"), "");
  EXPECT_EQ(inside(kVisit), kPage);
  stop();
}

TEST_F(Gateway, IfItDiesNamesFailClosedAndItIsRestarted) {
  hold("--net '*.example.org' --net localhost");
  // A closed connection would keep the gateway's port taken for a minute.
  const std::string buckets =
      must("sysctl -n net.ipv4.tcp_max_tw_buckets; sysctl -qw net.ipv4.tcp_max_tw_buckets=0", kRoot);
  EXPECT_EQ(inside(kVisit), kPage);
  // With cordond stopped nothing restarts it, and another program takes its port.
  must(R"sh(port=$(ss -Hltnp4 | awk '/cordon-gateway/ {print $4}'); kill -STOP $(cat /run/cordon/lock)
    kill -KILL $(pgrep -x cordon-gateway); await "! ss -Hltn | grep -q $port"; await "probe serve tcp $port >>~/pids")sh",
       kRoot);
  must("sysctl -qw net.ipv4.tcp_max_tw_buckets=" + buckets, kRoot);
  const std::string by_address = "curl -s -H 'Host: evil.test' http://198.51.100.2/ || echo refused";
  EXPECT_EQ(inside(by_address + "; busybox nslookup backend.example.org >/dev/null 2>&1 || echo refused"),
            "refused\nrefused\n");
  EXPECT_THAT(log_of("dns") + log_of("web"), AllOf(Not(HasSubstr("backend")), Not(HasSubstr("evil"))));
  EXPECT_NE(sh("test -e hits").status, 0);
  must("kill -CONT $(cat /run/cordon/lock); await 'ss -Hlunp | grep -q cordon-gateway'", kRoot);
  EXPECT_EQ(
      inside(
          "until curl -s --resolve a.example.org:80:198.51.100.2 http://a.example.org/; do sleep 0.1; done"),
      kPage);
  stop();
  EXPECT_THAT(events(), Contains(Says("only the gateway may go there")));
}

TEST_F(Gateway, ItServesWhileCordondIsAwayAndIsAdopted) {
  hold("--net '*.example.org'");
  const std::string first = must("pgrep -x cordon-gateway");
  must(kKillDaemon, kRoot);
  EXPECT_THAT(inside(std::string(kVisit) + "; busybox wget -qO- http://evil.test/"),
              AllOf(HasSubstr(kPage), HasSubstr("bad address")));
  must("cordon doctor", kRoot);
  EXPECT_EQ(must("pgrep -x cordon-gateway"), first);
  must("kill -KILL " + first);
  EXPECT_EQ(inside(fmt::format("until {} 2>/dev/null; do sleep 0.1; done", kVisit)), kPage);
  must("await 'grep -q evil.test ~/events'");
  stop();
}

TEST_F(Gateway, ItEndsWithItsLauncherEvenWithoutCordond) {
  hold("--net '*.example.org'");
  EXPECT_EQ(inside(kVisit), kPage);
  must(kKillDaemon, kRoot);
  must("kill -KILL $(pgrep -x cordon -o); await '! pgrep -x cordon-gateway'; cordon doctor", kRoot);
}

TEST_F(Gateway, ConnectionsPastItsLimitAreRefusedAndOthersAreServed) {
  hold("--net '*.example.org'");
  EXPECT_EQ(inside(R"sh(ulimit -n 4096; python3 -c '
import socket, select
socket.gethostbyname("a.example.org")
held = [socket.create_connection(("198.51.100.2", 80)) for _ in range(2048)]
def visit():
    try:
        with socket.create_connection(("198.51.100.2", 80)) as s:
            s.send(b"GET / HTTP/1.0\r\nHost: a.example.org\r\n\r\n")
            return s.recv(12).decode()
    except ConnectionError:
        return ""
print(visit() or "refused")
held.clear()
while not (answer := visit()): pass
print(answer)')sh"),
            "refused\nHTTP/1.1 200\n");
  stop();
  EXPECT_THAT(events(), Contains(Says("past a limit of the gateway")));
}

TEST_F(Gateway, TheOldestAdmissionsMakeRoom) {
  must(
      R"sh({ echo 198.51.100.2 a.example.org; seq 4096 | awk '{print "10.9." int($1 / 256) "." $1 % 256, "z" $1 ".example.org"}'; } >>/etc/hosts)sh",
      kRoot);
  hold("--net '*.example.org'");
  EXPECT_EQ(
      inside(fmt::format(
          "probe talk tcp 198.51.100.2:5432; {} a.example.org >/dev/null; probe talk tcp 198.51.100.2:5432",
          kDig)),
      "probe: Permission denied\nsecret\n");
  EXPECT_EQ(must("bpftool -j map dump pinned /sys/fs/bpf/cordon/v*/maps/admissions | grep -o '\"value\":\\[' "
                 "| wc -l",
                 kRoot),
            "4096\n");
  stop();
}

TEST_F(Gateway, NestedSandboxesOnlyNarrow) {
  const auto nested = [this](const char* outer, const char* inner) {
    return confined(
               outer,
               fmt::format(R"sh(cordon run --events inner {} sh -c 'for host in a.example.org example.com; do
      busybox wget -qO- http://$host/ 2>/dev/null || echo no; done; echo hi | socat - TCP:a.example.org:5432 2>/dev/null || echo no')sh",
                           inner))
        .out;
  };
  EXPECT_EQ(nested("--net a.example.org", "--net a.example.org --net example.com"),
            std::string(kPage) + "no\nsecret");
  EXPECT_THAT(events("work/inner"),
              Contains(AllOf(IsEvent("deny", "net.resolve", "example.com"), Not(Says(R"("layer":"run")")))));
  EXPECT_THAT(events(), Contains(IsEvent("deny", "net.resolve", "example.com")));
  EXPECT_EQ(nested("--net a.example.org --net example.com", "--net a.example.org:80"),
            std::string(kPage) + "no\nno\n");
  EXPECT_EQ(nested("--net a.example.org:80", "--net '*'"), std::string(kPage) + "no\nno\n");
  EXPECT_EQ(nested("--net '*'", "--net a.example.org"), std::string(kPage) + "no\nsecret");
  must(": >/srv/web.log; : >/srv/dns.log; : >/srv/hits", kRoot);
  EXPECT_EQ(nested("--net a.example.org", ""), "no\nno\nno\n");
  EXPECT_EQ(nested("", "--audit --net a.example.org"), "no\nno\nno\n");
  EXPECT_EQ(log_of("dns"), "");
  EXPECT_EQ(nested("--net udp://198.51.100.53:53", "--net a.example.org"), "no\nno\nno\n");
  EXPECT_EQ(log_of("web") + read_file("/srv/hits"), "");
}

TEST_F(Gateway, ItTakesANestedSandboxToNoOtherAddress) {
  const auto asking_for = [](const char* host) {
    return fmt::format(
        "{} a.example.org >/dev/null; cordon run --net 198.51.100.2:80 curl -s -H 'Host: {}' "
        "http://198.51.100.2/",
        kDig, host);
  };
  EXPECT_THAT(confined("--net '*.example.org'", asking_for("backend.example.org")).out,
              HasSubstr("only to the address that it chose"));
  EXPECT_EQ(log_of("backend"), "");
  EXPECT_EQ(works(asking_for("a.example.org"), "--net '*.example.org'"), kPage);
}

TEST_F(Gateway, ItsSandboxCannotWriteTheResolversFiles) {
  const std::string act =
      "echo 198.51.100.3 a.example.org >>/etc/hosts; echo nameserver 198.51.100.3 >/etc/resolv.conf";
  EXPECT_NE(confined("-p base --write /etc --net a.example.org", act, kRoot).status, 0);
  EXPECT_THAT(read_file("/etc/hosts") + read_file("/etc/resolv.conf"), Not(HasSubstr("198.51.100.3")));
  EXPECT_EQ(confined("-p base --write /etc", act, kRoot).status, 0);
  EXPECT_THAT(read_file("/etc/hosts"), HasSubstr("198.51.100.3"));
}

TEST_F(Gateway, ItRunsInTheLaunchersNetworkAndReadsItsFiles) {
  EXPECT_EQ(must("ip netns exec internet cordon run -p base --read /opt --net inside.example.org busybox "
                 "wget -qO- http://inside.example.org/ 2>&1 |"
                 "grep -c 'a name does not admit' || true",
                 kRoot),
            "1\n");
  EXPECT_EQ(
      works(fmt::format("bwrap --unshare-all --share-net --dev-bind / / {}", kVisit), "--net a.example.org"),
      kPage);
}

}  // namespace
}  // namespace cordon::test
