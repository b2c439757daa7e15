// A whole home on each kind of filesystem that people keep theirs on.
#include <fmt/format.h>

#include "administered.h"
#include "base/paths.h"
#include "base/text.h"
#include "daemon_fixture.h"

namespace cordon::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr const char* kForgetNames = "sync; echo 2 >/proc/sys/vm/drop_caches";

class OnHome : public Administered {
 protected:
  void mount(const std::string& kind) {
    top_ = "/home/" + kind;
    const Result result = sh(fmt::format("grep -q ' {} ' /proc/mounts || '" CORDON_TEST_FILES
                                         "/homes/mount' {} '" CORDON_SERVERS "' >~/log 2>&1 || ! cat ~/log",
                                         top_, kind),
                             kRoot);
    ASSERT_EQ(result.status, 0) << result;
    must("cp '" CORDON_TEST_FILES "/homes/attempts' /opt/cordon", kRoot);
    must(fmt::format("cd {}; rm -rf project hidden .ssh; mkdir project", top_));
  }

  // Root's scripts and the events stay in the usual home, which root can read.
  [[nodiscard]] std::string there(const std::string& script) const {
    return fmt::format("export HOME={}; cd ~/project; {}", top_, script);
  }

  std::string top_;
};

class OnEachHome : public OnHome, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    OnHome::SetUp();
    mount(GetParam());
  }

  static bool is_one_of(const std::string& kinds) {
    return std::ranges::count(split(kinds, ' '), GetParam()) != 0;
  }
};

TEST_P(OnEachHome, OrdinaryWorkGoesOn) {
  must(there(R"sh(git init -q -b main .; git config user.name t; git config user.email t@example.org
    echo old >file; echo old >target; ln -s target link; git add .; git commit -q -m first)sh"));
  must(kForgetNames, kRoot);
  const Result worked = sh(there(R"sh(cordon run sh -ec '
    echo new >file; echo linked >link
    printf "#!/bin/sh\necho ran\n" >script; chmod +x script; ./script; probe truncate script; touch -d @0 script
    mkdir -p a/b; echo 1 >a/b/c; echo 2 >a/b/c; mv a d; cat d/b/c; rm -r d
    git add .; git commit -q -m second'
    cat file target)sh"));
  EXPECT_EQ(worked.out, "ran\n2\nnew\nlinked\n") << worked;
  EXPECT_THAT(worked.err, testing::Not(HasSubstr("refused")));

  // This 9p server gives files no lasting identity.
  const Result own = sh(there(R"sh(cordon run sh -ec 'echo A=1 >.env; cat .env; rm .env
    git init -q inner; echo hook | tee inner/.git/hooks/pre-commit; rm -rf inner')sh"));
  EXPECT_EQ(own.out, is_one_of("NineP") ? "" : "A=1\nhook\n") << own;
  const Result vetted = sh(there(R"sh(cordon run git config user.name New
    git config user.name; ls -A . .git | grep -e cordon- -e '^\.nfs' -e '\.lock')sh"));
  EXPECT_EQ(vetted.out, is_one_of("Cifs NineP Virtiofs Sshfs Gocryptfs") ? "t\n" : "New\n") << vetted;
}

TEST_P(OnEachHome, ARefusedAttemptChangesNothingThoughTheKernelKnowsNoName) {
  must(there("attempts prepare"));
  must(kForgetNames, kRoot);
  must(there(fmt::format("cordon run --quiet --events {}/events attempts try", home_)));
  // sshfs shows each name as a file of its own.
  EXPECT_EQ(must(there("attempts list")), is_one_of("Sshfs") ? "hard-link\n" : "");
  for (const char* file : {"hidden/read/key", "hidden/redirect/key", "project/redirect-secret/.env",
                           "project/link-beside/.env", "project/openat2/.env"}) {
    EXPECT_THAT(events(), Contains(IsEvent("deny", testing::StartsWith("file."), join_path(top_, file))));
  }
  // Not every filesystem ignores case or has hard links.
  EXPECT_THAT(split(must(there("TMPDIR=$(mktemp -d) attempts try; attempts list")), '\n'),
              testing::IsSupersetOf(
                  split("read read-secret read-or-create rename remove append truncate redirect "
                        "redirect-secret redirect-protected no-create dots creat openat2 high-bits uring "
                        "link-beside link-afar link-to-link link-to-folder link-within-link "
                        "link-replaced link-from-disk by-descriptor",
                        ' ')));
}

std::string name_of(const testing::TestParamInfo<const char*>& kind) { return kind.param; }

INSTANTIATE_TEST_SUITE_P(Common, OnEachHome, testing::Values("Nfs4"), name_of);
INSTANTIATE_TEST_SUITE_P(Rarer, OnEachHome,
                         testing::Values("Nfs3", "Cifs", "NineP", "Virtiofs", "Sshfs", "Gocryptfs",
                                         "Ecryptfs", "Overlay", "Xfs", "Casefold"),
                         name_of);

class NfsHome : public OnHome {
 protected:
  void SetUp() override {
    OnHome::SetUp();
    mount("Nfs4");
    must(there("mkdir ~/.ssh; echo secret >~/.ssh/id; echo plain >file"));
    must(kForgetNames, kRoot);
  }
};

TEST_F(NfsHome, TwoMountsOfOneExportAreKeptApartAndASecondNameIsDeniedToo) {
  must(R"sh(mkdir -p /home/store/others/project ~/others ~/whole; echo secret >/home/store/others/project/file
    mount -t nfs -o vers=4.2,addr=127.0.0.1 127.0.0.1:/others ~/others
    mount -t nfs -o vers=4.2,addr=127.0.0.1 127.0.0.1:/ ~/whole)sh",
       kRoot);
  const std::string reading = "cat file /home/t/others/project/file /home/t/whole/Nfs4/.ssh/id";
  EXPECT_EQ(sh(there("cordon run " + reading)).out, "plain\n");
  EXPECT_EQ(sh(there("cordon run --read /home/t/whole " + reading)).out, "plain\nsecret\n");
  EXPECT_EQ(must(there(reading)), "plain\nsecret\nsecret\n");
  must("umount ~/others ~/whole", kRoot);
}

TEST_F(NfsHome, ASecretStaysOneUnderTheNameThatItGetsWhenRemovedWhileOpen) {
  must(there("echo secret | tee .nfs8a0000000000000100000001 >.__smb0001"));
  EXPECT_EQ(
      sh(there("echo secret >.env; exec 3<.env; rm .env; cordon run sh -c 'cat .nfs* .__smb* file' 3<&-"))
          .out,
      "plain\n");
}

TEST_F(NfsHome, AGuardrailHoldsWhereRootCannotRead) {
  EXPECT_NE(sh("ls /home/Nfs4", kRoot).status, 0);
  put("guardrails.d/keys.toml", "extends = ['open']\nfiles.deny = ['~/.ssh']");
  must("cordon reload", kRoot);
  EXPECT_EQ(
      sh(there("cordon run -p open sh -c 'true >~/.ssh/id'; cordon run -p open cat ~/.ssh/id file")).out,
      "plain\n");
  EXPECT_EQ(must(there("cat ~/.ssh/id")), "secret\n");
}

TEST_F(NfsHome, AnAttachmentRefusesATruncationByTheName) {
  put("attachments.d/team.toml",
      "extends = ['open']\nfiles.deny = ['/home/Nfs4/.ssh']\nattach.cgroup = '/homes'");
  must("mkdir -p /sys/fs/cgroup/homes; cordon reload", kRoot);
  const Result result = sh(R"sh(echo $$ >/sys/fs/cgroup/homes/cgroup.procs
    setpriv --reuid tester --regid tester --clear-groups sh -c 'cd /home/Nfs4; true >project/file; true >.ssh/id')sh",
                           kRoot);
  EXPECT_EQ(must(there("cat file ~/.ssh/id")), "secret\n") << result;
  must("await 'cordon log --since 1m | grep -q /home/Nfs4/.ssh/id'; rmdir /sys/fs/cgroup/homes", kRoot);
}

TEST_F(NfsHome, NothingIsTruncatedWhileCordondIsAway) {
  must(there(R"sh(cordon run sh -c 'touch up; until test -e go; do sleep 0.2; done; true >~/.ssh/id' \
    2>/dev/null || touch ended & await 'test -e up')sh"));
  must(fmt::format("{}; {}", kKillDaemon, kForgetNames), kRoot);
  EXPECT_EQ(must(there("touch go; await 'test -e ended'; cat ~/.ssh/id")), "secret\n");
  must("cordon doctor", kRoot);
}

}  // namespace
}  // namespace cordon::test
