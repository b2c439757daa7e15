// These run through wsl/enter, which imitates WSL2.
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "administered.h"
#include "base/text.h"

namespace cordon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kOnWindows = "ip netns exec windows";
constexpr const char* kLimited =
    "printf \"extends = ['workspace']\\nlimits.memory = '30M'\\nlimits.pids = 50\" >~/limits.toml; "
    "cordon run -p ~/limits.toml sh -c 'cat /proc/self/cgroup; dd if=/dev/zero of=/dev/null bs=60M count=1 "
    "&& echo taken'";

class InWsl : public Internet {};

TEST_F(InWsl, ProcessIdsAreThoseThatTheUserSees) {
  must("sleep 1000 & echo $! | tee victim >>~/pids");
  const std::vector<std::string> ids =
      split(confined("", "echo $$ $PPID $(cat victim); kill $(cat victim); read -r _ <~/.ssh/id").out, ' ');
  ASSERT_EQ(ids.size(), 3);
  EXPECT_THAT(events(), Contains(Says(fmt::format(R"("pid":{},"ppid":{},)", ids[0], ids[1]))));
  EXPECT_THAT(events(), Contains(IsEvent("deny", "signal", fmt::format("pid {}", std::stoi(ids[2])))));
  hold("");
  EXPECT_EQ(nlohmann::json::parse(must("cordon ps --json")).at(0).at("pid"), std::stoi(inside("echo $PPID")));
  stop();
}

TEST_F(InWsl, LimitsHold) {
  EXPECT_THAT(sh(kLimited).out, testing::MatchesRegex("0::/wsl-user/cordon-[0-9a-f]+/command\n"));
}

TEST_F(InWsl, NoPolicyStartsAWindowsProgram) {
  // As /init does: it listens on a vsock for the program's streams, and then asks by the socket.
  must(R"sh(mkdir -m 777 -p /run/WSL; modprobe vsock; modprobe binfmt_misc
    socat UNIX-LISTEN:/run/WSL/7_interop,fork,mode=777 SYSTEM:'touch /run/started' & echo $! >>~/pids
    printf '#!/bin/sh\nexec socat -t 5 - UNIX:${SOCKET:-/run/WSL/7_interop}\n' >/opt/cordon/init; chmod +x /opt/cordon/init
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    echo :WSLInterop:M::MZ::/opt/cordon/init:P >/proc/sys/fs/binfmt_misc/register
    await 'test -S /run/WSL/7_interop')sh",
       kRoot);
  must("echo MZ >cmd.exe; chmod +x cmd.exe");
  for (const char* flags : {"", "-p open", "-p open --audit", "--unix /run/WSL/7_interop"}) {
    EXPECT_NE(confined(flags, "./cmd.exe").status, 0) << flags;
    EXPECT_THAT(events(), Contains(IsEvent("deny", "unix.connect", "/run/WSL/7_interop"))) << flags;
  }
  EXPECT_NE(confined("-p open", "mv /run/WSL/7_interop /run/WSL/x; SOCKET=/run/WSL/x ./cmd.exe").status, 0);
  EXPECT_NE(confined("-p open", "probe socket 40 1 0").status, 0);
  EXPECT_EQ(sh("cordon why -p open unix /run/WSL/7_interop").status, 1);
  must(
      "test ! -e /run/started; probe socket 40 1 0; SOCKET=/run/WSL/x ./cmd.exe; await 'test -e "
      "/run/started'");
}

TEST_F(InWsl, ASandboxReachesItsOwnServersAndWindowsDoesToo) {
  hold("");
  EXPECT_EQ(
      inside(R"sh(socat TCP-LISTEN:8000,bind=127.0.0.1,fork SYSTEM:'echo to $SOCAT_PEERADDR' >/dev/null 2>&1 &
    until socat -u TCP:127.0.0.1:8000 - 2>/dev/null; do sleep 0.2; done; socat -u 'TCP6:[::ffff:127.0.0.1]:8000' -
    probe serve udp 127.0.0.1:8001 >/dev/null; probe talk udp 127.0.0.1:8001)sh"),
      "to 127.0.0.1\nto 127.0.0.1\nsecret\n");
  EXPECT_EQ(must(fmt::format("{} socat -u TCP:127.0.0.1:8000,sourceport=9250 -", kOnWindows), kRoot),
            "to 127.0.0.1\n");
  EXPECT_EQ(must("socat -u TCP:127.0.0.1:8000 -"), "to 127.0.0.1\n");
  stop();
}

// WSL keeps Linux from binding a port that Windows has, but a second thread can change the address after that
// check.
TEST_F(InWsl, OnlyARuleReachesAServerOnWindowsEvenIfTheSandboxHasItsPort) {
  must(fmt::format("{0} probe serve tcp 127.0.0.1:9222; {0} probe serve udp 127.0.0.1:9223", kOnWindows),
       kRoot);
  const std::string talk =
      "timeout 10 probe talk tcp 127.0.0.1:9222; timeout 10 probe talk udp 127.0.0.1:9223";
  EXPECT_EQ(confined("", talk).out, "");
  EXPECT_EQ(
      confined("", R"sh(socat TCP-LISTEN:9222,fork SYSTEM:'echo own' & socat -u UDP-RECV:9223 /dev/null &
    until socat -u TCP:127.0.0.1:9222 - 2>/dev/null; do sleep 0.2; done
    socat -u TCP:127.0.0.1:9222,bind=127.0.0.1:4444,connect-timeout=3 -; echo hi | socat - UDP-SENDTO:127.0.0.1:9223)sh")
          .out,
      "own\n");
  EXPECT_THAT(events(), Contains(IsEvent("deny", "net.connect", "udp://127.0.0.1:9223")));
  EXPECT_EQ(confined("--net 127.0.0.1:9222 --net udp://127.0.0.1:9223", talk).out, "secret\nsecret\n");
}

// The sandbox could send itself such a datagram, in the name of any server.
TEST_F(InWsl, ADatagramFromWindowsIsAnsweredOnlyByARule) {
  for (const bool has_rule : {false, true}) {
    hold(has_rule ? "--net udp://127.0.0.1:9251" : "");
    EXPECT_EQ(inside("probe serve udp 127.0.0.1:8002 >/dev/null"), "");
    EXPECT_EQ(
        sh(fmt::format("echo | {} socat -t 3 - UDP:127.0.0.1:8002,sourceport=9251", kOnWindows), kRoot).out,
        has_rule ? "secret" : "");
    stop();
  }
}

class InWslWithSystemd : public Administered {};

TEST_F(InWslWithSystemd, LimitsHoldInAShellAndInAUnit) {
  EXPECT_THAT(sh(kLimited).out, testing::MatchesRegex("0::/wsl-user/distro-7/cordon-[0-9a-f]+/command\n"));
  std::ofstream(home_ + "/job") << kLimited;
  EXPECT_THAT(
      sh("systemd-run --quiet --scope --slice=user.slice sh ~/job", kRoot).out,
      testing::MatchesRegex("0::/wsl-user/distro-7/systemd/user.slice/cordon-[0-9a-f]+.scope/.*/command\n"));
}

TEST_F(InWslWithSystemd, AttachmentsFindSystemdsSlicesAndTheShells) {
  const std::string deny = "extends = ['open']\nfiles.deny = ['/home/t/.ssh']\nattach.cgroup = ";
  must("systemctl start user.slice", kRoot);
  put("attachments.d/units.toml", deny + "'/user.slice'");
  must("cordon reload", kRoot);
  EXPECT_EQ(sh("systemd-run --quiet --scope --slice=user.slice cat ~/.ssh/id ~/outside/file", kRoot).out,
            "original\n");
  EXPECT_EQ(must("cat ~/.ssh/id"), "secret\n");
  EXPECT_THAT(sh("cordon doctor").out, HasSubstr(R"(cgroup = "/non-systemd")"));
  put("attachments.d/shells.toml", deny + "'/non-systemd'");
  must("cordon reload", kRoot);
  EXPECT_EQ(sh("cat ~/.ssh/id ~/outside/file").out, "original\n");
  EXPECT_THAT(must("cordon doctor"), Not(HasSubstr("misses")));
}

// As in a privileged container whose processes are all at the top of its cgroup namespace.
class InAContainer : public Enforcing {};

TEST_F(InAContainer, LimitsHoldAndItsOwnStillDo) {
  EXPECT_EQ(must("cat /proc/self/cgroup /sys/fs/cgroup/pids.max"), "0::/\n500\n");
  EXPECT_THAT(sh(kLimited).out, testing::MatchesRegex("0::/cordon-[0-9a-f]+/command\n"));
  EXPECT_EQ(must("cat /proc/self/cgroup /sys/fs/cgroup/pids.max"), "0::/processes\n500\n");
  EXPECT_EQ(sh("cordon run cat ~/.ssh/id ~/outside/file").out, "original\n");
}

}  // namespace
}  // namespace cordon::test
