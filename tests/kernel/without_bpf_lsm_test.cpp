// These run in a boot whose LSM list leaves bpf out, as on Ubuntu and WSL2.
#include "machine.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

class WithoutBpfLsm : public Machine {
 protected:
  void expect_refusal_to_run(const User& user, const std::string& cause) const {
    const Result result = sh("cordon run touch ran", user);
    EXPECT_EQ(result.status, 125) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
    must(
        "test ! -e ran; fails pgrep -x cordond; fails ls -d /sys/fs/cgroup/cordon-*; fails grep bpf "
        "/proc/mounts; fails ls -d /tmp/cordon-*");
  }
};

TEST_F(WithoutBpfLsm, RunRunsNothing) {
  for (const User& user : {kUser, kRoot}) expect_refusal_to_run(user, "bpf is not in the kernel's LSM list");
  must("test ! -e /run/cordon; touch ran");
}

TEST_F(WithoutBpfLsm, TheProofCatchesItWhereTheListIsWrong) {
  must("echo bpf >~/list; mount --bind ~/list /sys/kernel/security/lsm", kRoot);
  expect_refusal_to_run(kRoot, "the kernel does not run them");
  must("umount /sys/kernel/security/lsm", kRoot);
}

TEST_F(WithoutBpfLsm, UnderWslDoctorFindsTheListAndGivesTheStepForWindows) {
  must(R"sh(umount /sys/kernel/security; rm -f /etc/default/grub.d/99-cordon.cfg
    echo 6.6.87.2-microsoft-standard-WSL2 >~/release; mount --bind ~/release /proc/sys/kernel/osrelease)sh",
       kRoot);
  const Result users = sh("cordon doctor");
  EXPECT_EQ(users.status, 1);
  EXPECT_THAT(users.out, HasSubstr("unknown lsm"));
  EXPECT_THAT(
      sh("cordon doctor --fix", kRoot).out,
      testing::AllOf(testing::ContainsRegex("kernelCommandLine = lsm=[a-z,]*apparmor[a-z,]*,bpf.*wslconfig"),
                     HasSubstr("from Windows"), testing::Not(HasSubstr("GRUB"))));
  must(R"sh(test ! -e /etc/default/grub.d/99-cordon.cfg; fails grep securityfs /proc/mounts
    umount /proc/sys/kernel/osrelease; mount -t securityfs none /sys/kernel/security)sh",
       kRoot);
}

TEST_F(WithoutBpfLsm, DoctorPrintsTheBootOption) {
  const Result result = sh("cordon doctor");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              testing::ContainsRegex("the option lsm=(lockdown,)?landlock,yama,apparmor,(ima,evm,)?bpf "));
}

TEST_F(WithoutBpfLsm, FixWritesTheGrubDropIn) {
  // The VM boots without GRUB, so this stands in for update-grub and reads drop-ins as that does.
  must(R"sh(rm -f /usr/sbin/update-grub; cat >/usr/sbin/update-grub <<'END'
#!/bin/sh
GRUB_CMDLINE_LINUX=quiet
. /etc/default/grub.d/99-cordon.cfg
echo "$GRUB_CMDLINE_LINUX" >/tmp/options
END
    chmod +x /usr/sbin/update-grub)sh",
       kRoot);
  EXPECT_THAT(sh("cordon doctor --fix").out, HasSubstr("needs root"));
  must("test ! -e /tmp/options");
  EXPECT_THAT(sh("cordon doctor --fix", kRoot).out, HasSubstr("reboot"));
  EXPECT_THAT(must("cat /tmp/options"), testing::MatchesRegex("quiet lsm=[a-z,]*apparmor[a-z,]*,bpf\n"));
}

TEST_F(WithoutBpfLsm, CheckAndWhyStillWork) {
  EXPECT_EQ(must("cordon check workspace"), "workspace is valid\n");
  EXPECT_EQ(sh("cordon why read ~/.ssh/id").status, 1);
  EXPECT_EQ(sh("cordon why write .").status, 0);
}

}  // namespace
}  // namespace cordon::test
