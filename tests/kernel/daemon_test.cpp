// cordond, and the commands that ask it.
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <iostream>
#include <numeric>

#include "base/process.h"
#include "base/text.h"
#include "control/channel.h"
#include "machine.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

constexpr const char* kStartSleeper =
    "{ cordon run --name nap --read ~/.ssh/id sh -c 'touch up; sleep 1000' || echo $? >status; } & await "
    "'test -e up'";

constexpr const char* kKillDaemon =
    R"sh(pid=$(cat /run/cordon/lock); kill -KILL $pid; await '! grep -qs "State:.[RSD]" /proc/$pid/task/*/status')sh";

class Daemon : public Enforcing {
 protected:
  static Channel connect() {
    Channel channel{Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))};
    const sockaddr_un address = control_address();
    EXPECT_EQ(::connect(channel.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    return channel;
  }
};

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
    if (!line.ends_with(" sb_delete")) {
      EXPECT_GT(std::stoi(line), 300) << line;
    }
  }
}

TEST_F(Daemon, ListsExplainsAndKills) {
  must(kStartSleeper);
  EXPECT_THAT(
      must("cordon ps"),
      testing::ContainsRegex("\nnap +[0-9a-f]{16} +tester .* enforce +0 +sh -c 'touch up; sleep 1000'\n"));
  EXPECT_THAT(must("cordon ps --json"), HasSubstr(R"("name":"nap")"));
  EXPECT_EQ(sh("cordon run --name nap true").status, 125);
  EXPECT_THAT(must("cordon why --name nap read ~/.ssh/id"), HasSubstr("nap: --read files.read"));
  EXPECT_EQ(sh("cordon why --name nap write ~/.ssh/id").status, 1);
  EXPECT_EQ(must("cordon kill nap; cordon ps --json; await 'test -s status'; cat status"), "[]\n137\n");
}

TEST_F(Daemon, AUserCannotSeeOrEndAnothersSandbox) {
  must(kStartSleeper);
  EXPECT_EQ(must("cordon ps --json", kOtherUser), "[]\n");
  EXPECT_NE(sh("cordon kill nap", kOtherUser).status, 0);
  EXPECT_EQ(sh("cordon why --name nap read /", kOtherUser).status, 2);
  must("test ! -e status; cordon kill nap; await 'test -s status'", kRoot);
}

TEST_F(Daemon, AConfinedCallerCanOnlyRunAndAskWhy) {
  must(kStartSleeper);
  for (const std::string request : {"ps", "tail", "kill nap", "why --name nap read /"}) {
    EXPECT_THAT(confined("-p open", "cordon " + request).err, HasSubstr("inside a sandbox")) << request;
  }
  EXPECT_THAT(confined("--deny ~/outside", "cordon why read ~/outside/file").out,
              testing::StartsWith("refused"));
  must("test ! -e status; cordon kill nap");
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
            "5\n");
}

TEST_F(Daemon, BadRequestsAreRefusedWhileOthersAreServed) {
  const Channel stalled = connect();
  write_all(stalled.fd(), "\x10", "the socket");
  const auto framed = [](const std::string& body) {
    const auto length = static_cast<uint32_t>(body.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + body;
  };
  for (const std::string& bytes :
       {std::string("\xff\xff\xff\xff"), framed("nonsense"), framed(std::string(100000, '\x91')),
        framed(encode(Done{})), framed(encode(StartRequest{}))}) {
    Channel channel = connect();
    write_all(channel.fd(), bytes, "the socket");
    EXPECT_TRUE(std::holds_alternative<Failure>(channel.receive(kForever).value()));
  }
  EXPECT_EQ(must("cordon run echo served"), "served\n");
}

TEST_F(Daemon, ConfinesOnlyTheCallersChildAndOnlyWithoutNewPrivileges) {
  const auto ask_to_confine = [](const Process& child) {
    Channel channel = connect();
    channel.send(StartRequest{}, std::array{Process::open(getpid()).pidfd(), child.pidfd()});
    const Message reply = channel.receive(kForever).value();
    return std::holds_alternative<Failure>(reply) ? std::get<Failure>(reply).what : "started";
  };
  EXPECT_THAT(ask_to_confine(Process::open(
                  std::stoi(must("setpriv --nnp sleep 1000 & echo $! | tee -a ~/pids", kRoot)))),
              HasSubstr("own child"));
  for (const bool gives_up : {false, true}) {
    auto [ours, theirs] = make_socket_pair();
    const pid_t child = fork();
    if (child == 0) {
      if (gives_up) prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      theirs.reset();
      pause();
    }
    theirs.reset();
    wait_for(ours.get(), POLLIN, kForever);
    EXPECT_THAT(ask_to_confine(Process::open(child)), HasSubstr(gives_up ? "started" : "new privileges"));
    kill(child, SIGKILL);
    wait_for_exit(child);
  }
}

TEST_F(Daemon, KilledItLetsNothingThroughAndARestartAdopts) {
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
  EXPECT_EQ(std::accumulate(all.begin(), all.end(), uint64_t{0},
                            [](uint64_t sum, const Logged& event) { return sum + event.count; }),
            20007U);
  EXPECT_EQ(all.front().target, home_ + "/.ssh/id");
  EXPECT_GT(all.front().count, 5U);
  EXPECT_EQ(must("ls /sys/fs/bpf/cordon/v1 | wc -l", kRoot), "2\n");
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
