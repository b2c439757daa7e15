// Everything here must work under the workspace preset with no rule added and no refusal shown.
#include "machine.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

class OrdinaryWork : public Enforcing {
 protected:
  void SetUp() override {
    Enforcing::SetUp();
    must(
        R"(printf '[user]\nname = t\nemail = t@example.invalid\n[init]\ndefaultBranch = main\n' >~/.gitconfig)");
  }
};

TEST_F(OrdinaryWork, Git) {
  works(R"sh(
    git init -q; mkdir d; echo 1 >d/a; git add -A; git commit -qm one
    git mv d e; git commit -qm two; git config core.abbrev 9
    git checkout -qb side HEAD~; echo 2 >b; git add b; git commit -qm three; git rebase -q main
    touch c; git stash -qu; git worktree add -q linked main; git gc -q; git clone -q . copy)sh");
  EXPECT_EQ(must("git log --format=%s; git -C copy ls-files"), "three\ntwo\none\nb\ne/a\n");
}

TEST_F(OrdinaryWork, CloneIntoTheWorkspaceAndRemoveInTheNextRun) {
  must("git init -q ~/origin; cd ~/origin; touch a; git add a; git commit -qm one");
  works("git clone -q ~/origin .; mkdir /tmp/app-2001; touch /tmp/app-2001/a");
  must("sync; echo 2 >/proc/sys/vm/drop_caches", kRoot);
  works("git config a.b c; rm -rf .git /tmp/app-2001");
  EXPECT_EQ(must("ls -A; test ! -e /tmp/app-2001"), "a\n");
}

TEST_F(OrdinaryWork, ARunInAnotherFolderDoesNotOwnIt) {
  works("touch /tmp/first-runs; mkdir other");
  EXPECT_NE(sh("cd other; cordon run rm /tmp/first-runs").status, 0);
  works("rm /tmp/first-runs");
}

TEST_F(OrdinaryWork, CommitInALinkedWorktree) {
  must("git init -q ~/main; cd ~/main; git commit -q --allow-empty -m one; git worktree add -q ~/work");
  works("touch a; git add a; git commit -qm two");
  EXPECT_EQ(must("git -C ~/main log --format=%s work"), "two\none\n");
}

TEST_F(OrdinaryWork, Python) {
  must(R"sh(cat >job.py <<'END'
import multiprocessing, os, tempfile
folder = tempfile.mkdtemp()
open(folder + "/a", "w").close()
os.replace(folder, "moved")
with multiprocessing.Pool(2) as pool:
    print(sum(pool.map(abs, [-1, -2])))
END
  mkdir ~/tmp)sh");
  const Result result =
      sh("TMPDIR=~/tmp cordon run sh -c 'python3 -m venv --without-pip v && v/bin/python job.py'");
  EXPECT_EQ(result.out, "3\n") << result;
  EXPECT_EQ(result.err, "");
  EXPECT_EQ(must("ls moved; ls -A ~/tmp"), "a\n");
}

TEST_F(OrdinaryWork, NodeServesCurl) {
  must(R"sh(cat >job.js <<'END'
const server = require("http").createServer((_, reply) => reply.end("served")).listen(0, "127.0.0.1", () => {
  require("child_process").exec(`curl -s http://127.0.0.1:${server.address().port}`, (_, text) => {
    require("fs").writeFileSync("fetched", text);
    server.close();
  });
});
END)sh");
  EXPECT_EQ(works("node job.js; cat fetched"), "served");
}

TEST_F(OrdinaryWork, Bubblewrap) {
  EXPECT_EQ(
      works("bwrap --unshare-all --ro-bind / / --bind . /mnt --tmpfs /tmp --proc /proc --dev /dev "
            "sh -c 'echo in >/tmp/a; cat /tmp/a >/mnt/b; grep -c MemTotal /proc/meminfo; probe own-terminal; "
            "probe serve tcp 127.0.0.1:4000 >/dev/null; probe talk tcp 127.0.0.1:4000'; cat b"),
      "1\nsecret\nin\n");
}

TEST_F(OrdinaryWork, Tmux) {
  EXPECT_EQ(works("export LC_ALL=C.UTF-8; tmux -S $TMPDIR/s new -d \"tty >where; tmux -S $TMPDIR/s wait -S "
                  "over\" \\; wait over; cut -c-9 where"),
            "/dev/pts/\n");
}

TEST_F(OrdinaryWork, ItsOwnProcessesAndMemory) {
  EXPECT_EQ(works("sleep 1000 & probe trace $!; renice 1 $! >/dev/null; ps -e -o comm= | sort; kill $!; "
                  "probe memfd; echo;"
                  "probe shm-put 78; probe shm-get 78; probe mq-put /own; probe mq-take /own; probe "
                  "mq-remove /own; probe own-terminal"),
            "ps\nsh\nsleep\nsort\nin memory\nsecret\nsecret\n");
}

TEST_F(OrdinaryWork, TemporaryFiles) {
  EXPECT_EQ(works("d=$(mktemp -d); probe tmpfile $d $d/a; chmod 500 $d; echo x >/tmp/x; mv /tmp/x /tmp/y; ln "
                  "/tmp/y /tmp/z; chmod 600 /tmp/z;"
                  "cat /tmp/z; rm /tmp/y /tmp/z; cd $TMPDIR; probe deep 100 a b"),
            "x\n");
}

TEST_F(OrdinaryWork, MvCopiesWhereARenameWouldChangeAccess) {
  must("mkdir -p node_modules/a; touch node_modules/a/b");
  EXPECT_EQ(confined("", "mv node_modules old").status, 0);
  EXPECT_EQ(must("ls . old/a"), ".:\nold\n\nold/a:\nb\n");
}

TEST_F(OrdinaryWork, SavingThroughATemporaryName) {
  works("echo new >~/.app.json.tmp.1; mv ~/.app.json.tmp.1 ~/.app.json", "--write '~/.app.json*'");
  EXPECT_EQ(must("cat ~/.app.json"), "new\n");
}

TEST_F(OrdinaryWork, OnEveryKindOfFilesystem) {
  must(R"sh(
    mkdir btrfs overlay tmpfs; mount -t tmpfs none ~/outside; cd ~/outside; mkdir l u w; cd ~/work
    truncate -s 128M ~/img; mkfs.btrfs -q ~/img; mount -o loop ~/img btrfs; btrfs -q subvolume create btrfs/sub
    echo lower >~/outside/l/old; chown tester ~/outside/l/old ~/outside/u btrfs/sub
    mount -t overlay none -o lowerdir=$HOME/outside/l,upperdir=$HOME/outside/u,workdir=$HOME/outside/w overlay
    mount -t tmpfs none tmpfs)sh",
       kRoot);
  works(
      "for d in btrfs/sub overlay tmpfs; do git init -q $d/r; git -C $d/r config a.b c; mv $d/r $d/s; done;"
      "echo upper >>overlay/old; chmod 600 overlay/old; ls overlay >/dev/null",
      "--deny ~/outside");
  EXPECT_EQ(must("cat overlay/old"), "lower\nupper\n");
  must("sync; echo 2 >/proc/sys/vm/drop_caches", kRoot);
  works("rm -rf btrfs/sub/s tmpfs/s");
}

TEST_F(OrdinaryWork, CompilingThenARefusalSeenFromASecondTerminal) {
  must(R"sh(
    echo 'int main(void) { return 0; }' >hello.c
    cordon tail >~/tail 2>~/ready & echo $! >>~/pids
    await 'test -s ~/ready')sh");
  const Result result = sh("cordon run -- sh -c 'git init -q x && cc hello.c && cat ~/.ssh/id'");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.out, "");
  EXPECT_THAT(result.err, HasSubstr("cordon: refused 1 operation\n"));
  EXPECT_THAT(must("./a.out; test -e x/.git/HEAD; await 'grep deny ~/tail'"),
              testing::MatchesRegex(
                  "[0-9:]{8} sh-1 deny  file.read " + home_ +
                  R"(/\.ssh/id  /usr/bin/cat\[[0-9]+\]  preset workspace:[0-9]+ files\.deny ~/\.ssh.)"));
}

}  // namespace
}  // namespace cordon::test
