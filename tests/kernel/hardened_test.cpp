// Kernels that are locked down, or that run another security module. Each suite has a boot of its own.
#include <fmt/core.h>

#include "machine.h"

namespace cordon::test {
namespace {

class Hardened : public Machine {
 protected:
  // cordond starts only now.
  void expect_enforcement() const {
    must(
        "echo 2 >/proc/sys/kernel/kptr_restrict; grep -q '^0* . rename_lock$' /proc/kallsyms; "
        "grep -q '.integrity. conf' /sys/kernel/security/lockdown; cordon doctor",
        kRoot);
    EXPECT_EQ(
        confined("",
                 "cat ~/.ssh/id ~/outside/file; git init -q r; echo 1 >r/.git/hooks/x; cat r/.git/hooks/x")
            .out,
        "original\n1\n");
    EXPECT_THAT(events(), testing::Contains(IsEvent("deny", "file.read", home_ + "/.ssh/id")));
  }
};

using WithAppArmor = Hardened;
using WithSelinux = Hardened;

TEST_F(WithAppArmor, BothRefuseWhatTheyDeny) {
  must(R"sh(echo 'profile reader /usr/bin/tac { file, capability, deny /home/t/outside/file r, }' |
    ')sh" CORDON_SERVERS "/sbin/apparmor_parser' --quiet --config-file /dev/null",
       kRoot);
  expect_enforcement();
  EXPECT_EQ(confined("", "echo own >own; tac ~/outside/file ~/.ssh/id own").out, "own\n");
  EXPECT_EQ(must("tac ~/.ssh/id"), "secret\n");
}

TEST_F(WithSelinux, BothRefuseWhatTheyDeny) {
  // Everything has one type, and may do all but make a named pipe.
  must(R"sh(cat >~/policy.conf <<'END'
class process
class fifo_file
sid kernel
sid security
sid unlabeled
class process { transition dyntransition }
class fifo_file { create }
type all_t;
role all_r;
role all_r types all_t;
allow all_t all_t:process *;
user all_u roles all_r;
sid kernel all_u:all_r:all_t
sid security all_u:all_r:all_t
sid unlabeled all_u:all_r:all_t
END
    checkpolicy -U allow -o ~/policy ~/policy.conf; mount -t selinuxfs none /sys/fs/selinux
    dd if=$HOME/policy of=/sys/fs/selinux/load bs=1M; echo 1 >/sys/fs/selinux/enforce)sh",
       kRoot);
  expect_enforcement();
  EXPECT_EQ(confined("", "mkfifo pipe; touch file; ls").out, "file\nr\n");
}

}  // namespace
}  // namespace cordon::test
