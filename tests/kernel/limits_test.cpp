// [limits], with and without systemd.
#include <bpf/bpf.h>
#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "daemon_fixture.h"
#include "machine.h"

namespace cordon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kTake60Megabytes =
    "dd if=/dev/zero of=/dev/null bs=60M count=1 status=none && echo taken";
constexpr const char* kStartTen = "for n in 1 2 3 4 5 6 7 8 9 10; do sleep 100 & done; echo started";

class Limits : public Enforcing {
 protected:
  [[nodiscard]] std::string limited(const std::string& limits, const std::string& file = "limits") const {
    std::ofstream(fmt::format("{}/{}.toml", home_, file)) << "extends = ['workspace']\n[limits]\n"
                                                          << limits << "\n";
    return fmt::format("-p ~/{}.toml", file);
  }
  static auto Reached(const std::string& limit) { return Contains(IsEvent("deny", "limit", limit)); }
};

TEST_F(Limits, Memory) {
  const Result result = confined(limited("memory = '30M'"), kTake60Megabytes);
  EXPECT_EQ(result.out, "") << result;
  EXPECT_THAT(events(), Reached("memory"));
  EXPECT_THAT(result.err, HasSubstr("reached a limit: " + home_ + "/limits.toml:3 limits.memory 30M"));
  EXPECT_EQ(confined(limited("memory = '200M'"), kTake60Megabytes).out, "taken\n");
  EXPECT_THAT(events(), Not(Reached("memory")));
}

// Kernels differ in these, so they have a suite of their own, which runs on each.
class LimitsByKernel : public Limits {};

TEST_F(LimitsByKernel, ARefusedForkIsReportedWhereverTheKernelCountsIt) {
  const std::string remount = "mount --options-mode ignore -t cgroup2 none /sys/fs/cgroup -o remount";
  if (must("cat /sys/kernel/cgroup/features").find("pids_localevents") != std::string::npos) {
    must(remount + ",pids_localevents; grep pids_localevents /proc/mounts", kRoot);
    EXPECT_EQ(confined(limited("pids = 5"), kStartTen).out, "");
    EXPECT_THAT(events(), Reached("pids"));
    must(remount + "; ! grep pids_localevents /proc/mounts", kRoot);
  }
  EXPECT_EQ(confined(limited("pids = 5"), kStartTen).out, "");
  EXPECT_THAT(events(), Reached("pids"));
  EXPECT_EQ(confined(limited("pids = 20"), kStartTen).out, "started\n");
  EXPECT_THAT(events(), Not(Reached("pids")));
}

// For tcx, the kernel takes the descriptor of a cgroup for the number of an interface.
TEST_F(LimitsByKernel, AnInterfacesProgramIsNotTakenForTheCallersCgroups) {
  constexpr int kTcxIngress = 46;
  const std::vector<std::string> numbers = split(must(R"sh(fds=/proc/$(cat /run/cordon/lock)/fd
    for n in $(seq 20 999); do test -L $fds/$n || echo $n; done | head -n 24 | xargs -n 2 | while read a b; do
      echo link add x$a index $a group 7 type veth peer name x$b index $b >>links; echo $a; echo $b
    done; ip -batch links)sh",
                                                      kRoot),
                                                 '\n');
  const std::array<bpf_insn, 2> code = {{{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}}};
  const Fd program(bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "", "GPL", code.data(), code.size(), nullptr));
  const bool has_tcx = sh("grep -q ' tcx_prog_attach$' /proc/kallsyms", kRoot).status == 0;
  for (const std::string& number : numbers) {
    EXPECT_EQ(
        bpf_prog_attach(program.get(), std::stoi(number), static_cast<bpf_attach_type>(kTcxIngress), 0) == 0,
        has_tcx);
  }
  EXPECT_EQ(must(fmt::format("job=/sys/fs/cgroup/job; mkdir $job; sh -c \"echo \\$\\$ >$job/cgroup.procs; "
                             "exec cordon run {} "
                             "echo ran\" || true; await 'rmdir $job'; ip link delete group 7",
                             limited("pids = 100")),
                 kRoot),
            "ran\n");
}

TEST_F(Limits, Cpu) {
  const std::string script =
      "cd /sys/fs/cgroup/$(cut -d: -f3 /proc/self/cgroup)/..; cat cpu.max; until grep -q 'nr_throttled "
      "[1-9]' cpu.stat; do :; done";
  EXPECT_EQ(confined(limited("cpus = 0.25"), script).out, "25000 100000\n");
  EXPECT_THAT(events(), Reached("cpus"));
}

TEST_F(Limits, Time) {
  const Result result = confined(limited("time = '2s'"), "trap '' TERM; sleep 200 & sleep 200; echo late");
  EXPECT_EQ(result.status, 124) << result;
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(events(), Reached("time"));
  EXPECT_EQ(confined(limited("time = '1h'"), "exit 3").status, 3);
}

TEST_F(Limits, TimeHoldsWhileTheLauncherIsStoppedOrCordondIsAway) {
  const std::string start =
      "{ cordon run --name nap " + limited("time = '1h'") +
      " sh -c 'echo $$ >id; exec sleep 200' || echo $? >status; } & await 'test -s id'\n";
  const std::string shorten = "cordon update nap " + limited("time = '15s'", "short") + "\n";
  EXPECT_EQ(must(start + "launcher=$(ps -o ppid= $(cat id)); kill -STOP $launcher\n" + shorten +
                 "await 'grep -q State:.Z /proc/$(cat id)/status'; kill -CONT $launcher; await 'test -s "
                 "status'; cat status; rm id status"),
            "124\n");
  must(start + shorten);
  must(kKillDaemon, kRoot);
  EXPECT_EQ(must("await 'test -s status'; cat status"), "124\n");
  must("cordon doctor", kRoot);
}

TEST_F(Limits, AnUpdateChangesThemAndPsShowsTheUse) {
  hold(limited("memory = '200M'"));
  EXPECT_EQ(inside(std::string(kTake60Megabytes) + "; cat ~/.ssh/id ~/.ssh/id 2>/dev/null"), "taken\n");
  must("await 'cordon ps --json | grep -q .refused.:2'");
  const auto row = nlohmann::json::parse(must("cordon ps --json")).at(0);
  EXPECT_GT(row.at("memory_bytes"), 0);
  EXPECT_GT(row.at("cpu_us"), 0);
  EXPECT_THAT(row.at("tasks").get<int>(), testing::AllOf(testing::Ge(1), testing::Le(3)));
  must("cordon update held " + limited("memory = '30M'\npids = 50", "less"));
  EXPECT_THAT(inside(kTake60Megabytes), Not(HasSubstr("taken")));
  must("await 'grep -q less.toml ~/events'; cordon update held -p workspace");
  EXPECT_EQ(inside(kTake60Megabytes), "taken\n");
  stop();
}

TEST_F(Limits, ANestedLimitIsNoWayOut) {
  const std::string inner =
      "cordon run -p open -p ~/outside/inner.toml --deny ~/pids sh -c 'cat ~/.ssh/id; echo ran; " +
      std::string(kTake60Megabytes) + "'";
  static_cast<void>(limited("memory = '1G'", "outside/inner"));
  const Result unlimited = confined("", inner);
  EXPECT_EQ(unlimited.status, 125);
  EXPECT_THAT(unlimited.err, HasSubstr("enclosing sandbox"));
  EXPECT_EQ(confined(limited("memory = '40M'"), inner).out, "ran\n");
  EXPECT_THAT(events(),
              testing::AllOf(Reached("memory"), Contains(IsEvent("deny", "file.read", home_ + "/.ssh/id"))));
  EXPECT_EQ(confined(limited("pids = 100"), inner).out, "ran\ntaken\n");
}

TEST_F(Limits, TheCallersOwnCgroupStillBindsIt) {
  must("cd /sys/fs/cgroup; echo +memory +pids >cgroup.subtree_control; mkdir job; echo 8 >job/pids.max",
       kRoot);
  const std::string run =
      fmt::format("echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec cordon run --events ~/events {} sh -c '{}'",
                  limited("pids = 100"), kStartTen);
  EXPECT_EQ(sh(run, kRoot).out, "");
  EXPECT_THAT(events(), Reached("pids"));
  // Some kernels show a number like that for hugetlb, where there is no limit.
  must("cd /sys/fs/cgroup/job; echo max >pids.max; echo 9223372036850581504 >memory.max; grep ^9 memory.max",
       kRoot);
  EXPECT_EQ(sh(run, kRoot).out, "started\n");
  must("echo 500M >/sys/fs/cgroup/job/memory.max", kRoot);
  const Result bound = sh(run, kRoot);
  EXPECT_EQ(bound.status, 125);
  EXPECT_THAT(bound.err, HasSubstr("past its memory.max"));
  must("await 'rmdir /sys/fs/cgroup/job'", kRoot);
}

// systemd does this to a slice whenever the only unit in it with some limit starts or ends.
TEST_F(Limits, ControllersComeAndGoInTheCallersCgroup) {
  constexpr const char* kScript = R"sh(
    top=/sys/fs/cgroup; echo +memory +pids >$top/cgroup.subtree_control; mkdir -p $top/slice/job
    while :; do echo +memory; echo -memory; done >$top/slice/cgroup.subtree_control & switcher=$!
    for n in $(seq 20); do
      sh -c "echo \$$ >$top/slice/job/cgroup.procs; exec cordon run {} echo ran" || true
    done | wc -l
    kill $switcher; await 'rmdir $top/slice/job'; await 'rmdir $top/slice')sh";
  const Result result = sh(fmt::format(kScript, limited("pids = 100")), kRoot);
  EXPECT_EQ(result.out, "20\n") << result;
}

TEST_F(Limits, AControllerInUseCannotBeSwitchedOffAbove) {
  hold(limited("memory = '30M'"));
  const std::string switch_off = "echo -memory >/sys/fs/cgroup/cgroup.subtree_control";
  EXPECT_NE(sh(switch_off, kRoot).status, 0);
  EXPECT_THAT(inside(kTake60Megabytes), Not(HasSubstr("taken")));
  stop();
  must(fmt::format("await '{}'", switch_off), kRoot);
}

TEST_F(Limits, AMissingControllerIsAnError) {
  must(
      R"sh(echo -cpu >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p /run/v1; await 'mount -t cgroup -o cpu none /run/v1')sh",
      kRoot);
  const Result result = confined(limited("cpus = 1"), "echo ran");
  EXPECT_EQ(result.status, 125);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("needs the cpu controller"));
  must("umount /run/v1; await 'grep -qw cpu /sys/fs/cgroup/cgroup.controllers'", kRoot);
  EXPECT_EQ(confined(limited("cpus = 1"), "echo ran").out, "ran\n");
}

class UnderSystemd : public Limits {
 protected:
  // systemd stops a user's slice once it is empty, and starts nothing in it meanwhile. A log-in has the
  // user's manager there.
  void SetUp() override {
    Limits::SetUp();
    must(
        "systemd-run --quiet --collect --unit=resident --slice=user-2001.slice sleep infinity || "
        "systemctl is-active resident",
        kRoot);
  }

  // As the user, in a unit of its own, as from a log-in.
  [[nodiscard]] Result in_unit(const std::string& properties, const std::string& command) const {
    return sh(
        fmt::format("systemd-run --quiet --scope --slice=user-2001.slice --uid=tester {} env HOME=$HOME {}",
                    properties, command),
        kRoot);
  }
};

TEST_F(UnderSystemd, ASandboxWithLimitsGetsAScopeInItsCallersSlice) {
  const Result result =
      in_unit("", fmt::format("cordon run --events ~/events --net example.com {} sh -c 'cat "
                              "/proc/self/cgroup; exec dd if=/dev/zero of=/dev/null bs=60M count=1'",
                              limited("memory = '30M'\ncpus = 1")));
  EXPECT_THAT(result.out,
              testing::MatchesRegex(
                  "0::/user.slice/user-2001.slice/cordon-[0-9a-f]+.scope/cordon-[0-9a-f]+/command\n"))
      << result;
  EXPECT_EQ(result.status, 137);
  EXPECT_THAT(events(), Reached("memory"));
  must("await '! systemctl list-units --all | grep -q cordon-'; ! ls -d /sys/fs/cgroup/*/*/cordon-*", kRoot);
}

TEST_F(UnderSystemd, OneWithoutLimitsStaysInItsUnit) {
  EXPECT_THAT(in_unit("--unit=job -p MemoryMax=500M", "cordon run cat /proc/self/cgroup").out,
              HasSubstr("/job.scope/cordon-"));
}

TEST_F(UnderSystemd, LimitsOutlastAReloadAndARestartOfCordond) {
  hold(limited("memory = '30M'"));
  must(std::string("systemctl daemon-reload; ") + kKillDaemon + "; cordon doctor", kRoot);
  EXPECT_THAT(inside(kTake60Megabytes), Not(HasSubstr("taken")));
  must("await 'grep -q limits.memory ~/events'");
  stop();
  must("await '! systemctl list-units --all | grep -q cordon-'", kRoot);
}

// Each makes systemd write to the cgroups that it takes for its own.
constexpr const char* kStirSystemd = R"sh(systemctl daemon-reload; systemctl daemon-reexec
  await 'systemctl set-property --runtime job.service MemoryAccounting=no TasksAccounting=no CPUWeight=50'
  systemctl set-property --runtime user-2001.slice MemoryAccounting=no TasksAccounting=no; systemctl daemon-reload)sh";

class UnderSystemdsHand : public UnderSystemd {
 protected:
  // A sandbox for inside(), from a service that delegates nothing.
  void hold_in_unit(const std::string& flags) const {
    must("mkfifo -m 666 ~/bell");
    std::ofstream(home_ + "/holder") << fmt::format(
        "exec cordon run --name held --events ~/events {} sh -c 'trap \"\" TERM HUP; touch up; while read -r "
        "_; do "
        "sh job </dev/null >out 2>&1; mv out done; done' <>~/bell",
        flags);
    must(
        "systemd-run --quiet --collect --unit=job --slice=user-2001.slice --uid=tester --same-dir "
        "-p Delegate=no -p TimeoutStopSec=2 -E HOME=$HOME -E PATH=$PATH sh ~/holder; await 'test -e up'",
        kRoot);
  }
};

TEST_F(UnderSystemdsHand, AUnitThatDelegatesNothingKeepsThePolicyAndTheLimits) {
  for (const bool has_limits : {false, true}) {
    hold_in_unit(has_limits ? limited("memory = '30M'") : "");
    must(kStirSystemd, kRoot);
    EXPECT_EQ(
        inside("cat ~/.ssh/id 2>/dev/null; probe talk tcp 192.0.2.2:80 2>/dev/null; cat ~/outside/file"),
        "original\n");
    EXPECT_EQ(inside(kTake60Megabytes).find("taken") == std::string::npos, has_limits);
    stop();
    must("await '! systemctl is-active --quiet job'; rm up ~/bell", kRoot);
  }
}

// logind ends a log-in by stopping its unit, and at the last one the user's slice.
TEST_F(UnderSystemdsHand, LoggingOutEndsTheSandboxEvenWithoutCordond) {
  for (const char* unit : {"job.service", "user-2001.slice"}) {
    hold_in_unit(limited("memory = '30M'"));
    const std::string pid = inside("echo $PPID");
    must(fmt::format("{}; systemctl stop {}", kKillDaemon, unit), kRoot);
    must(fmt::format(
             "await '! grep -qs State:.[RSD] /proc/{}/status'; cordon doctor; rm -r up ~/bell /tmp/cordon-*",
             std::stoi(pid)),
         kRoot);
  }
}

TEST_F(UnderSystemd, WhatBindsTheCallersUnitIsNotShed) {
  const std::string run =
      fmt::format("cordon run --events ~/events {} sh -c '{}'", limited("pids = 100"), kStartTen);
  EXPECT_EQ(in_unit("", run).out, "started\n");
  EXPECT_EQ(in_unit("-p TasksMax=8", run).out, "");
  EXPECT_THAT(events(), Reached("pids"));
  EXPECT_THAT(in_unit("-p CPUQuota=90%", run).err, HasSubstr("past its cpu.max"));
  EXPECT_THAT(in_unit("-p IPAddressDeny=any", run).err, HasSubstr("past its BPF programs"));
}

}  // namespace
}  // namespace cordon::test
