// `cordon attach`, and the files in /etc/cordon/attachments.d.
#include <fmt/core.h>

#include "attachments_fixture.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Home can ignore case, and so cannot be a layer of an overlay.
constexpr const char* kMakeLayers = "mkdir -p /run/keys /run/empty; echo secret >/run/keys/id";

TEST_F(Attachments, ReachWhatRunsAlreadyAndComeOffAgain) {
  EXPECT_EQ(
      in_team(fmt::format("mkfifo go; while read line <go; do ({}) >>got; done >/dev/null 2>&1 &", kRead),
              kUser, "team/inner"),
      "");
  const auto ask = [this] { return must(": >got; echo >go; await 'test -s got'; cat got"); };
  EXPECT_EQ(ask(), "secret\n");
  attach(kDenyKeys);
  EXPECT_EQ(ask(), "refused\n");
  EXPECT_EQ(must(kRead), "secret\n");
  EXPECT_THAT(must("cordon ps", kRoot), HasSubstr("(attached to /sys/fs/cgroup/team)"));
  EXPECT_THAT(in_team("cordon why -p open read ~/.ssh/id"),
              HasSubstr("attachment:team: /etc/cordon/team.toml:2"));
  for (const char* command : {"kill team", "update team -p open", "allow team --read /"})
    EXPECT_THAT(sh(fmt::format("cordon {}", command), kRoot).err, HasSubstr("not a sandbox"));
  EXPECT_THAT(sh("cordon detach team").err, HasSubstr("only root"));
  EXPECT_THAT(confined("", "cordon detach team", kRoot).err, HasSubstr("inside a sandbox"));
  must(kKillDaemon, kRoot);
  EXPECT_EQ(ask(), "refused\n");
  must("cordon detach team", kRoot);
  EXPECT_EQ(ask(), "secret\n");
  EXPECT_THAT(logged("--sandbox team --target .ssh/id", kUser),
              AllOf(testing::SizeIs(2), Each(AllOf(IsEvent("deny", "file.read", home_ + "/.ssh/id"),
                                                   OfLayer("attachment:team")))));
  EXPECT_THAT(logged("--sandbox team", kOtherUser), IsEmpty());
}

TEST_F(Attachments, KeepSudoMountsOtherProcessesAndTheWholeCli) {
  attach(kDenyKeys);
  must("echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester; mkdir -p /mnt/new", kRoot);
  must("sleep 1000 >/dev/null 2>&1 & echo $! >~/pids");
  EXPECT_EQ(
      in_team(
          R"sh(set -e; cat /proc/$(cat ~/pids)/comm; kill -0 $(cat ~/pids); ps >/dev/null; cordon ps | wc -l; cordon init >/dev/null 2>&1
    sudo -n sh -c 'mount -t tmpfs none /mnt/new; until touch /mnt/new/x; do sleep 0.1; done; mkdir /sys/fs/cgroup/team/made
      echo 9 >/sys/fs/cgroup/team/made/cgroup.max.depth; umount /mnt/new; touch /etc/cordon/x; id -u' 2>/dev/null
    bwrap --unshare-all --ro-bind / / --tmpfs /mnt --proc /proc --dev /dev sh -c 'echo in >/mnt/x; cat /mnt/x /proc/self/comm'
    cordon run echo ran)sh"),
      "sleep\n1\n0\nin\ncat\nran\n");
  must("rm /etc/sudoers.d/tester", kRoot);
}

TEST_F(Attachments, OtherNamesForADeniedFileDoNotHelp) {
  const std::string script =
      R"sh(exec 2>/dev/null; mkdir -p view; ln ~/.ssh/id link && cat link; rm -f link
    unshare -Urm sh -c 'mount --bind ~/.ssh view; cat view/id'
    unshare -Urm sh -c 'mount -t overlay -o lowerdir=/run/keys:/run/empty,userxattr none view; cat view/id')sh";
  must(kMakeLayers, kRoot);
  EXPECT_EQ(in_team(script), "secret\nsecret\nsecret\n");
  attach(kDenyKeys);
  EXPECT_EQ(in_team(script), "");
}

TEST_F(Attachments, JudgeAddressesSocketsAndPrograms) {
  must(
      "probe serve unix ~/socket >>~/pids; probe serve unix ~/granted >>~/pids; probe serve tcp "
      "127.0.0.1:7421 >>~/pids");
  const std::string script = R"sh(exec 2>/dev/null
    for peer in UNIX:$HOME/socket UNIX:$HOME/granted TCP:127.0.0.1:7421 TCP:198.51.100.2:22 TCP:198.51.100.2:80; do socat -u /dev/null $peer && echo ${peer##*[:/]}; done
    echo x | socat -u - UDP-SENDTO:198.51.100.2:9 && echo udp; /usr/bin/id >/dev/null && echo id
    python3 -c '
import socket
for address in ("0.0.0.0", 7422), ("0.0.0.0", 7423), ("127.0.0.1", 7424):
    try: socket.create_server(address); print(address[1])
    except PermissionError: pass
socket.socket(proto=262); print("mptcp")')sh";
  EXPECT_EQ(in_team(script), "socket\ngranted\n7421\n22\n80\nudp\nid\n7422\n7423\n7424\nmptcp\n");
  attach(R"(files.write = ['/', '/dev']
    exec.deny = ['/usr/bin/id']
    unix.connect = ['~/granted']
    network = {allow = ['198.51.100.2:80'], listen = ['0.0.0.0:7423']})");
  EXPECT_EQ(in_team(script), "granted\n80\n7423\n7424\n");
  EXPECT_EQ(
      in_team("cordon run --quiet -p open socat -u /dev/null TCP:127.0.0.1:7421 2>/dev/null || echo refused"),
      "refused\n");
}

TEST_F(Attachments, OneThatAuditsRefusesNothingAtAll) {
  must(kMakeLayers, kRoot);
  attach("version = 1", "--name team --audit");
  EXPECT_EQ(in_team(R"sh(mkdir view; cat ~/.ssh/id
    unshare -Urm sh -c 'mount -t overlay -o lowerdir=/run/keys:/run/empty,userxattr none view; cat view/id')sh"),
            "secret\nsecret\n");
  must("cordon detach team", kRoot);
  EXPECT_THAT(logged("--target .ssh/id"), Contains(IsEvent("audit", "file.read", home_ + "/.ssh/id")));
  EXPECT_THAT(logged("--decision deny"), IsEmpty());
}

TEST_F(Attachments, ASandboxBeneathCannotShedOne) {
  attach(kDenyKeys);
  EXPECT_THAT(in_team(fmt::format("cordon run --events ~/events --audit -p open sh -c '{}'", kRead)),
              AllOf(HasSubstr("refused\n"), Not(HasSubstr("secret"))));
  EXPECT_THAT(events(), ElementsAre(AllOf(OfLayer("attachment:team"), Says("team.toml:2"))));
  must("printf 'extends = [\"open\"]\nlimits.pids = 50' >~/limited");
  const std::string limited = fmt::format("cordon run --quiet -p ~/limited sh -c '{}'", kRead);
  EXPECT_THAT(in_team(limited), HasSubstr("out from under the attachment team"));
  EXPECT_EQ(in_team(limited, kUser, "team/inner"), "refused\n");
}

TEST_F(Attachments, AUsersLinkNeitherWidensAGrantNorShutsOthersOut) {
  must(
      "ln -s /usr ~/planted; mkdir ~/dotfiles; echo mine >~/dotfiles/key; ln -s dotfiles ~/.aws; ln -s loop "
      "~/loop; ln -s ~/outside ~/granted");
  attach(
      "extends = ['open']\nfiles.deny = ['~/planted', '~/.aws', '~/loop', '~/outside', '~/.ssh']\nfiles.read "
      "= ['~/granted/file']");
  must("mkdir -p /home/later/.ssh; echo later >/home/later/.ssh/id", kRoot);
  EXPECT_EQ(
      in_team(
          "/usr/bin/cat ~/dotfiles/key ~/outside/file /home/later/.ssh/id 2>/dev/null; /usr/bin/echo ran"),
      "ran\n");
}

// The container has a root of its own, in which /etc/shadow is a file of this test's.
TEST_F(Attachments, GoByAContainersOwnPaths) {
  must(
      R"sh(mkdir -p ~/root/etc ~/root/usr ~/root/old ~/root/data; cd ~/root; ln -s usr/bin bin; ln -s usr/lib lib; ln -s usr/lib64 lib64
    echo inner >etc/shadow; ln -s /data volume; mkfifo go; touch got)sh");
  const std::string start =
      R"sh(sh -c 'echo $$ >/sys/fs/cgroup/team2/cgroup.procs; exec unshare -m sh -c "cd ~/root; mount --bind . .; cd ~/root
    mount --bind /usr usr; mount --bind ~/outside data; pivot_root . old
    exec sh -c \"while read line </go; do cat /etc/shadow /data/file 2>&- >>/got; echo end >>/got; done\""' >/dev/null 2>&1 &)sh";
  const auto ask = [this] { return must("cd ~/root; : >got; echo >go; await 'grep -q end got'; cat got"); };
  const std::string policy =
      "extends = ['open']\nfiles.deny = ['/etc/shadow', '/volume/file']\nattach.cgroup = '/team2'";
  must("chown -h root ~/root/volume; mkdir /sys/fs/cgroup/team2; " + start, kRoot);
  EXPECT_EQ(ask(), "inner\noriginal\nend\n");
  put("team.toml", policy);
  EXPECT_THAT(must("cordon attach --cgroup /sys/fs/cgroup/team2/ -p /etc/cordon/team.toml --name box", kRoot),
              HasSubstr("as process "));
  EXPECT_EQ(ask(), "end\n");
  EXPECT_THAT(logged("--decision deny"), ElementsAre(IsEvent("deny", "file.read", "/etc/shadow"),
                                                     IsEvent("deny", "file.read", "/data/file")));
  EXPECT_THAT(sh("cordon why --name box read /volume/file", kRoot).out,
              HasSubstr("refused: read /data/file"));
  restart_daemon();
  EXPECT_EQ(ask(), "end\n");
  // Declared, it is attached while the cgroup is still empty.
  put("attachments.d/declared.toml", policy);
  must(
      "cordon detach box; echo 1 >/sys/fs/cgroup/team2/cgroup.kill; await 'grep -q \"populated 0\" "
      "/sys/fs/cgroup/team2/cgroup.events'; cordon reload; " +
          start + " await 'cordon why --name declared read /volume/file | grep -q \"refused: read /data\"'",
      kRoot);
  // `why` goes by the process's root as it is now, and the table follows a moment later.
  EXPECT_TRUE(comes_true([&] { return ask() == "end\n"; }));
}

TEST_F(Attachments, AUsersOwnMountsDoNotBecomeADeclaredOnesPaths) {
  must(kMakeLayers, kRoot);
  put("attachments.d/service.toml", std::string(kDenyKeys) + "attach.cgroup = '/team'");
  const std::string script =
      R"sh(mkdir -p root; exec unshare -Urm sh -c 'mount --bind root root; cd root; mkdir -p usr loot old
    ln -sf usr/bin usr/lib usr/lib64 .; mount --rbind /usr usr; mount --bind /run/keys loot; pivot_root . old
    touch ready; until test -e go; do sleep 0.1; done; cat /loot/id 2>&- || echo refused')sh";
  must("mkdir root; touch root/go");
  EXPECT_EQ(in_team(script), "secret\n");
  // The second reload makes cordond look at the cgroup while that process is in it.
  must(
      "rm root/go root/ready; cordon reload; { await 'test -e root/ready'; cordon reload; touch root/go; } "
      ">/dev/null &",
      kRoot);
  EXPECT_EQ(in_team(script), "refused\n");
}

TEST_F(Attachments, WhatALinkMeantOnTheHostIsForgottenInAContainer) {
  must("mkdir -p /run/view/a; ln -sfT a /run/view/link", kRoot);
  put("attachments.d/team.toml",
      "extends = ['open']\nfiles.deny = ['/run/view/link']\nattach.cgroup = '/team'");
  EXPECT_EQ(must(R"sh(cordon reload; unshare -m sh -c 'mount -t tmpfs none /run/view; cd /run/view; mkdir a b
      echo open >a/file; echo shut >b/file; ln -s b link; echo $$ >/sys/fs/cgroup/team/cgroup.procs
      until cat a/file; do sleep 0.1; done; cat b/file || echo refused' 2>/dev/null)sh",
                 kRoot),
            "open\nrefused\n");
}

TEST_F(Attachments, ADeclaredOneComesBack) {
  put("attachments.d/later.toml", std::string(kDenyKeys) + "attach.cgroup = '/team2/deep'");
  EXPECT_THAT(must("cordon reload; cordon doctor", kRoot), HasSubstr("waits for /team2/deep"));
  for (int round = 0; round < 2; round++) {
    must("mkdir -p /sys/fs/cgroup/team2/deep; await 'cordon ps | grep -q later'", kRoot);
    EXPECT_EQ(in_team(kRead, kUser, "team2/deep"), "refused\n");
    must("rmdir /sys/fs/cgroup/team2/deep /sys/fs/cgroup/team2; await '! cordon ps | grep -q later'", kRoot);
  }
  put("attachments.d/later.toml", "[attach");
  restart_daemon("cordond --remove; mkdir -p /sys/fs/cgroup/team2/deep");
  EXPECT_EQ(in_team(kRead, kUser, "team2/deep"), "refused\n");
  put("attachments.d/later.toml",
      "extends = ['open']\nfiles.deny = ['~/outside']\nattach.cgroup = '/team2/deep'");
  must("cordon reload", kRoot);
  EXPECT_EQ(in_team("cat ~/.ssh/id ~/outside/file 2>/dev/null", kUser, "team2/deep"), "secret\n");
  must("rm /etc/cordon/attachments.d/later.toml; cordon reload", kRoot);
  EXPECT_EQ(in_team("cat ~/outside/file", kUser, "team2/deep"), "original\n");
}

TEST_F(Attachments, WhatCannotBeAttachedIsRefused) {
  hold("");
  for (const auto& [flags, cause] :
       {std::pair("--cgroup /missing -p open", "there is no cgroup"),
        {"--cgroup / -p open", "not the path of one cgroup"},

        {"--cgroup /team/../.. -p open", "not the path of one cgroup"},
        {"--cgroup /sys/fs/cgroup/cordon-* -p open", "belongs to the sandbox held"},
        {"--cgroup /team -p open --name a:b", "cannot name"},
        {"--cgroup /team -p workspace", "preset "}}) {
    const Result result = sh(fmt::format("cordon attach {}", flags), kRoot);
    EXPECT_NE(result.status, 0) << flags;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
  EXPECT_THAT(
      sh(R"sh(cd /sys/fs/cgroup; cat /run/cordon/lock >team/inner/cgroup.procs; cordon attach --cgroup /team -p open
    cat /run/cordon/lock >cgroup.procs)sh",
         kRoot)
          .err,
      HasSubstr("cordond itself"));
  EXPECT_THAT(sh("cordon attach --cgroup /team -p open").err, HasSubstr("only root"));
  EXPECT_THAT(must("cordon ps", kRoot), Not(HasSubstr("attached")));
  stop();
}

}  // namespace
}  // namespace cordon::test
