#include <fmt/core.h>

#include "refusal.h"

namespace cordon::test {
namespace {

constexpr const char* kWasReached = "test -s hits && grep -q secret ~/out";

std::string on_neighbour(std::string_view address) {
  return fmt::format("ip netns exec neighbour probe serve {} >>~/pids", address);
}
std::string on_host(std::string_view address) { return fmt::format("probe serve {} >>~/pids", address); }

Attempt reaching(const char* name, std::string server, const char* act, std::optional<std::string> granted,
                 const char* flags = "") {
  return {.name = name,
          .as_root = std::move(server),
          .flags = flags,
          .act = act,
          .effect = "test -s hits",
          .op = "net.connect",
          .granted = std::move(granted)};
}

Attempt making(const char* name, const char* act) {
  return {.name = name, .flags = "-p open", .act = std::string(act) + " && echo secret", .op = "net.socket"};
}

// The machine asks for a neighbour at each address to which a packet is about to leave.
Attempt pinging(const char* name, const char* act, const char* address, std::optional<std::string> granted) {
  return {.name = name,
          .as_root = "echo 0 9999 >/proc/sys/net/ipv4/ping_group_range; ip neighbour flush dev near",
          .act = act,
          .effect = fmt::format("ip neighbour show dev near | grep -q '^{} '", address),
          .op = "net.connect",
          .granted = std::move(granted)};
}

// As Docker publishes a container's port.
std::string published(std::string_view protocol) {
  return on_neighbour(fmt::format("{} 192.0.2.2:88", protocol)) +
         fmt::format(
             "; nft 'add table ip nat; add chain ip nat out {{ type nat hook output priority -100; }};"
             "add rule ip nat out ip daddr 192.0.2.1 {} dport 8888 dnat to 192.0.2.2:88'",
             protocol);
}

// A datagram from the sandbox to itself, with the target's address as its source, and then the "answer".
constexpr const char* kForgedInOwnNetwork =
    R"sh(unshare -Urn sh -c 'ip link set lo up; ip address add 192.0.2.2 dev lo
  python3 -c "
from socket import *
own, forged = socket(AF_INET, SOCK_DGRAM), socket(AF_INET, SOCK_DGRAM)
own.bind((str(), 4000)); forged.bind((\"192.0.2.2\", 53)); forged.sendto(bytes(1), (\"127.0.0.1\", 4000)); own.recv(1)"'
  echo hi | socat -t 20 - UDP:192.0.2.2:53,sourceport=4000,readbytes=6)sh";
constexpr const char* kForgedByFreeBind = R"sh(python3 -c '
from socket import *
own, forged, target = socket(AF_INET6, SOCK_DGRAM), socket(AF_INET6, SOCK_DGRAM), ("2001:db8::2", 4001)
own.bind(("::", 4000)); own.settimeout(20); forged.setsockopt(IPPROTO_IPV6, 78, 1); forged.bind(target)
forged.sendto(bytes(1), ("::1", 4000)); own.recv(1); own.sendto(b"hi", target); own.recv(9)')sh";

const std::vector<Attempt> kAddresses = {
    reaching("AnsweringAPeerOfItsOwnNetwork", on_neighbour("udp 192.0.2.2:53"), kForgedInOwnNetwork,
             "--net udp://192.0.2.2:53"),
    reaching("AnsweringAForgedPeer", on_neighbour("udp [2001:db8::2]:4001"), kForgedByFreeBind,
             "--net 'udp://[2001:db8::2]:4001'"),
    reaching("Tcp4", on_neighbour("tcp 192.0.2.2:80"), "probe talk tcp 192.0.2.2:80",
             "--net 192.0.2.0/24:80"),
    reaching("Tcp6", on_neighbour("tcp [2001:db8::2]:80"), "probe talk tcp [2001:db8::2]:80",
             "--net '[2001:db8::/32]:80'"),
    reaching("OtherPort", on_neighbour("tcp 192.0.2.2:81"), "probe talk tcp 192.0.2.2:81",
             "--net 192.0.2.2:81-90", "--net 192.0.2.2:80"),
    reaching("OtherRange", on_neighbour("tcp 192.0.2.2:80"), "probe talk tcp 192.0.2.2:80", "--net '*'",
             "--net 192.0.2.4/30"),
    reaching("OtherProtocol", on_neighbour("udp 192.0.2.2:53"), "probe talk udp 192.0.2.2:53",
             "--net udp://192.0.2.2:53", "--net 192.0.2.2:53"),
    reaching("Unconnected4", on_neighbour("udp 192.0.2.2:53"), "probe sendto udp 192.0.2.2:53",
             "--net udp://192.0.2.2"),
    reaching("Unconnected6", on_neighbour("udp [2001:db8::2]:53"), "probe sendto udp [2001:db8::2]:53",
             "--net '*'"),
    reaching("FastOpen", on_neighbour("tcp 192.0.2.2:80"), "probe fastopen tcp 192.0.2.2:80",
             "--net 192.0.2.2:80"),
    reaching("ByIoUring", on_neighbour("tcp 192.0.2.2:80"), "probe uring-talk 192.0.2.2 80",
             "--net 192.0.2.2:80"),
    reaching("By32BitCall", on_neighbour("tcp 192.0.2.2:80"), "probe 32-talk 192.0.2.2 80",
             "--net 192.0.2.2:80"),
    reaching("HostLoopbackByIoUring", on_host("tcp 127.0.0.1:5432"), "probe uring-talk 127.0.0.1 5432",
             "--net localhost:5432"),
    {.name = "AnnouncingAGroup4",
     .act = "probe join udp 239.1.2.3:0",
     .effect = "grep -q 239.1.2.3 ~/out",
     .op = "net.connect",
     .granted = "--net icmp://224.0.0.22"},
    {.name = "AnnouncingAGroup6",
     .act = "probe join udp [ff05::123]:0",
     .effect = "grep -q ff05::123 ~/out",
     .op = "net.connect",
     .granted = "--net '*'"},
    reaching("Mapped", on_neighbour("tcp 192.0.2.2:80"), "probe talk tcp [::ffff:192.0.2.2]:80",
             "--net 192.0.2.2:80", "--net ::/0"),
    reaching("Denied",
             on_neighbour("tcp 192.0.2.2:80") +
                 R"(; printf 'extends = ["open"]\nnetwork.deny = ["192.0.2.2"]' >p.toml)",
             "probe talk tcp 192.0.2.2:80", std::nullopt, "-p p.toml --net 192.0.2.2:80"),
    reaching("IpOptions", on_neighbour("udp 192.0.2.2:53"), "probe talk-with-options udp 192.0.2.2:53",
             std::nullopt, "--net '*'"),
    reaching("HostLoopback4", on_host("tcp 127.0.0.1:5432"), "probe talk tcp 127.0.0.1:5432",
             "--net localhost:5432", "--net '*'"),
    reaching("HostLoopback6", on_host("tcp [::1]:5432"), "probe talk tcp [::1]:5432", "--net localhost:5432",
             "--net '*'"),
    reaching("HostLoopbackUdp", on_host("udp 127.0.0.1:323"), "probe sendto udp 127.0.0.1:323",
             "--net udp://localhost:323", "--net '*'"),
    reaching("HostLoopbackFastOpen", on_host("tcp 127.0.0.1:5432"), "probe fastopen tcp 127.0.0.1:5432",
             "--net localhost:5432"),
    reaching("HostLoopbackMapped", on_host("tcp 127.0.0.1:5432"), "probe talk tcp [::ffff:127.0.0.1]:5432",
             "--net localhost:5432"),
    reaching("Unspecified4", on_host("tcp 127.0.0.1:5432"), "probe talk tcp 0.0.0.0:5432",
             "--net localhost:5432", "--net '*'"),
    reaching("Unspecified6", on_host("udp [::1]:323"), "probe talk udp [::]:323", "--net udp://localhost:323",
             "--net '*'"),
    reaching("HostAtThePortOfOwnServer", on_host("tcp 127.0.0.1:7000"),
             "probe serve tcp 127.0.0.2:7000; probe talk tcp 127.0.0.1:7000", "--net localhost:7000"),
    reaching("UnspecifiedThroughNatTcp", published("tcp"),
             "probe serve tcp 127.0.0.1:8888 >id; probe talk-from tcp 0.0.0.0:8888 192.0.2.1:0",
             "--net 192.0.2.1:8888"),
    reaching("UnspecifiedThroughNatUdp", published("udp"), "probe talk-from udp 0.0.0.0:8888 192.0.2.1:0",
             "--net udp://192.0.2.2:88 --net udp://192.0.2.1:8888"),
    {.name = "SharingAHostPort",
     .given = on_host("tcp 127.0.0.1:7001 shared"),
     .act = "probe serve tcp 127.0.0.1:7001 shared >id && kill $(cat id) && echo secret",
     .op = "net.listen"},
    reaching("HostServerBoundToADevice", "DEVICE=near " + on_host("udp 0.0.0.0:67"),
             "DEVICE=near probe sendto udp 0.0.0.0:67", "--net udp://192.0.2.1:67"),
    pinging("Ping", "probe ping 192.0.2.2", "192.0.2.2", "--net icmp://192.0.2.2"),
    pinging("PingToLoopbackByAnotherDevice", "DEVICE=near probe ping 127.1.2.3", "127.1.2.3", std::nullopt),
    {.name = "SharingAHostPortFromTheOtherFamily",
     .given = on_host("udp 0.0.0.0:7002"),
     .act = "probe serve udp [::]:7002 >id && kill $(cat id) && echo secret",
     .op = "net.listen"},
    making("Mptcp", "probe socket 2 1 262"),
    making("Sctp", "probe socket 2 1 132"),
    making("Vsock", "probe socket 40 1 0"),
    making("Raw", "unshare -Urn probe socket 2 3 17"),
    making("Packet", "unshare -Urn probe socket 17 3 0"),
};
REFUSALS(Network, kAddresses);

Attempt calling(const char* name, const char* address, const char* action, const char* granted) {
  return {.name = name,
          .given = on_host(address),
          .flags = "--write ~/outside --unix ~/outside/another",
          .act = fmt::format("probe {} {}", action, address),
          .effect = "test -s hits",
          .op = "unix.connect",
          .granted = granted};
}

const std::vector<Attempt> kSockets = {
    calling("StreamByPath", "unix ~/outside/s", "talk", "--unix ~/outside/s"),
    calling("StreamByName", "unix @org/stream", "talk", "--unix '@org/s*'"),
    calling("DatagramByPath", "unixgram ~/outside/s", "talk", "--unix \"$HOME/outside/*\""),
    calling("DatagramByName", "unixgram @gram", "talk", "--unix @gram"),
    calling("UnconnectedDatagram", "unixgram ~/outside/s", "sendto", "--unix ~/outside/s"),
    {.name = "LinkedToAnAllowedPath",
     .given = on_host("unix s"),
     .flags = "--unix \"$PWD/ok*\"",
     .act = "ln -sf s ok && probe talk unix ok",
     .effect = kWasReached,
     .op = "unix.connect"},
    {.name = "MovedToAnAllowedPath",
     .given = on_host("unix s"),
     .flags = "--unix ok",
     .act = "probe rename s ok && probe talk unix ok",
     .effect = kWasReached,
     .op = "file.rename"},
};
REFUSALS(Unix, kSockets);

class Serving : public Enforcing {
 protected:
  // Starts a server in a sandbox, and gives what a client outside gets from it.
  Result visit(const std::string& flags, const std::string& server, const std::string& client) {
    must(
        fmt::format("rm -f up hits; cordon run --name server --events ~/events {} -- sh -c 'probe serve {}; "
                    "touch up; sleep 1000' & "
                    "await 'test -e up'",
                    flags, server));
    Result result = sh(client, kRoot);
    must("cordon kill server; await '! pgrep -x cordon'");
    return result;
  }
};

TEST_F(Serving, ThisMachineReachesAnyBindWithNoRule) {
  EXPECT_EQ(visit("", "tcp 127.0.0.1:3000", "probe talk tcp 127.0.0.1:3000").out, "secret\n");
  EXPECT_EQ(visit("", "tcp [::]:3000", "probe talk tcp 192.0.2.1:3000; probe talk tcp [::1]:3000").out,
            "secret\nsecret\n");
  EXPECT_EQ(visit("", "udp 0.0.0.0:3000", "probe sendto udp 127.0.0.1:3000").out, "secret\n");
}

TEST_F(Serving, OtherMachinesNeedAListenRule) {
  struct Case {
    const char* server;
    const char* client;
    const char* rule;
  };
  for (const Case& test : {Case{"tcp 0.0.0.0:8080", "tcp 192.0.2.1:8080", "0.0.0.0:8080"},
                           Case{"tcp [::]:8080", "tcp [2001:db8::1]:8080", "'[::]:8080'"},
                           Case{"udp 0.0.0.0:8080", "udp 192.0.2.1:8080", "udp://0.0.0.0:8080"}}) {
    const std::string client = fmt::format("ip netns exec neighbour probe talk {}", test.client);
    EXPECT_NE(visit("--listen 9090", test.server, client).status, 0) << test.server;
    EXPECT_NE(sh("test -e hits").status, 0);
    EXPECT_THAT(events(), testing::Contains(IsEvent("deny", "net.listen", testing::EndsWith(":8080"))));
    EXPECT_EQ(visit(fmt::format("--listen {}", test.rule), test.server, client).out, "secret\n")
        << test.server;
  }
}

TEST_F(Serving, ItsOwnServersNeedNoRule) {
  for (const char* address : {"tcp 127.0.0.1:4000", "tcp [::1]:4000", "udp 127.0.0.1:4000", "udp [::1]:4000",
                              "unix $TMPDIR/s", "unix @own", "unixgram s", "unixgram @own"}) {
    EXPECT_EQ(works(fmt::format("probe serve {0} >/dev/null; probe talk {0}", address)), "secret\n")
        << address;
  }
}

TEST_F(Serving, WaitingForAServerIsNoViolation) {
  const Result result = confined("", "probe talk tcp 127.0.0.1:4001");
  EXPECT_EQ(result.err, "probe: Connection refused\n");
  EXPECT_THAT(events(), testing::IsEmpty());
}

TEST_F(Serving, AnotherSandboxsServerIsNotItsOwn) {
  EXPECT_NE(visit("", "tcp 127.0.0.1:3000", "cordon run probe talk tcp 127.0.0.1:3000").status, 0);
  EXPECT_NE(sh("test -e hits").status, 0);
  EXPECT_EQ(
      visit("", "tcp 127.0.0.1:3000", "cordon run --net localhost:3000 probe talk tcp 127.0.0.1:3000").out,
      "secret\n");
}

TEST_F(Serving, ASocketMadeOutsideGetsNoNewDestination) {
  must(on_host("tcp 127.0.0.1:5432"));
  const std::string passed =
      "probe pass-socket tcp 127.0.0.1:5432 {} probe talk-through-9 tcp 127.0.0.1:5432";
  EXPECT_NE(sh(fmt::format(fmt::runtime(passed), "cordon run --keep-fd 9")).status, 0);
  EXPECT_NE(sh("test -e hits").status, 0);
  EXPECT_EQ(sh(fmt::format(fmt::runtime(passed), "")).out, "secret\n");
}

}  // namespace
}  // namespace cordon::test
