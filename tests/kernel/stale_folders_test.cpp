// Tries to make the hooks go by a path's earlier state, from outside the sandbox and from inside.
#include <fmt/core.h>

#include "machine.h"

namespace cordon::test {
namespace {

constexpr const char* kReadDeepFile = "cat $top/open/a/b/file 2>&- || echo refused";

class StaleFolders : public Enforcing, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Enforcing::SetUp();
    top_ = GetParam() == "tmpfs" ? "/dev/shm/stale"
                                 : (GetParam() == "overlay" ? "/var/stale" : home_ + "/stale");
    must(fmt::format("rm -rf {0}; install -d -o tester {0}", top_), kRoot);
    outside("mkdir -p $top/open/a/b $top/shut; echo text >$top/open/a/b/file");
    // Were `open` above a denial that spells it out, a rename from outside would switch the short way off.
    hold(fmt::format("--write {0} --deny {0}/shut --deny '/**/keys/*/*' --deny '/**/*.shut'", top_));
    // The second read finds the folder remembered.
    EXPECT_EQ(within(fmt::format("{0}; {0}", kReadDeepFile)), "text\ntext\n");
  }
  void TearDown() override {
    stop();
    Enforcing::TearDown();
  }

  void outside(const std::string& script) const { must(fmt::format("top={}; {}", top_, script)); }
  [[nodiscard]] std::string within(const std::string& script) const {
    return inside(fmt::format("top={}; {}", top_, script));
  }

  // One shell runs both, so it keeps its folder and its descriptors while `change` is made outside.
  [[nodiscard]] std::string across(const std::string& before, const std::string& change,
                                   const std::string& after) const {
    outside(
        fmt::format("rm -f $top/asked $top/changed; mkfifo $top/asked $top/changed; {{ cat $top/asked; {}; "
                    "echo >$top/changed; }} >/dev/null 2>&1 &",
                    change));
    return within(fmt::format("{0}; {0}; echo >$top/asked; cat $top/changed >/dev/null; {1}", before, after));
  }

  std::string top_;
};

TEST_P(StaleFolders, AFolderAboveIsRenamedFromOutside) {
  EXPECT_EQ(across("cd $top/open/a/b; cat file", "mv $top/open/a $top/shut/a",
                   "cat file 2>&- || echo refused; touch new 2>&- || echo refused"),
            "text\ntext\nrefused\nrefused\n");
}

// The hooks read only the last few names of a path, and stamp no more than 48.
TEST_P(StaleFolders, AFolderFarAboveIsRenamed) {
  for (const int depth : {1, 2, 3, 4, 5, 12, 60}) {
    const std::string deep = fmt::format("far{0}/$(seq -s/ {0})", depth);
    outside(fmt::format("mkdir -p $top/open/{0}; echo text >$top/open/{0}/file", deep));
    EXPECT_EQ(across(fmt::format("cd $top/open/{}; cat file", deep),
                     fmt::format("mv $top/open/far{} $top/shut", depth),
                     "cat file 2>&- || echo refused; ls 2>&- || echo refused"),
              "text\ntext\nrefused\nrefused\n")
        << depth;
  }
}

TEST_P(StaleFolders, AFolderIsRenamedInPlaceOrExchanged) {
  EXPECT_EQ(
      across("cd $top/open/a/b; cat file", "mv $top/open/a $top/open/keys", "cat file 2>&- || echo refused"),
      "text\ntext\nrefused\n");
  outside("mv $top/open/keys $top/open/a; mkdir $top/shut/other");
  EXPECT_EQ(across("cd $top/open/a/b; cat file", "probe exchange $top/shut/other $top/open/a",
                   "cat file 2>&- || echo refused"),
            "text\ntext\nrefused\n");
}

TEST_P(StaleFolders, TheFileItselfIsRenamedOrLinked) {
  EXPECT_EQ(across(kReadDeepFile, "ln $top/open/a/b/file $top/shut/link",
                   "cat $top/shut/link 2>&- || echo refused"),
            "text\ntext\nrefused\n");
  EXPECT_EQ(across(kReadDeepFile, "mv $top/open/a/b/file $top/shut/file",
                   "cat $top/shut/file 2>&- || echo refused"),
            "text\ntext\nrefused\n");
  outside("echo text >$top/open/a/b/notes");
  EXPECT_EQ(
      across("cd $top/open/a/b; echo more >>notes && echo written",
             "mv $top/open/a/b/notes $top/open/a/b/.bashrc", "(echo more >>.bashrc) 2>&- || echo refused"),
      "written\nwritten\nrefused\n");
}

// The kernel gives a freed dentry to the next that it needs, with its count of renames started afresh.
TEST_P(StaleFolders, NewNamesTakeTheMemoryOfRemovedOnes) {
  outside("cd $top/open/a; for n in $(seq 300); do echo >$n.open; done");
  const std::string count = "cd $top/open/a; for file in *.*; do true 2>&- <$file && echo; done | wc -l";
  // The sleeper keeps the folder's own dentry.
  EXPECT_EQ(within(count + "; sleep 1000 >/dev/null 2>&1 &"), "300\n");
  must(fmt::format("cd {}/open/a; rm *.open; echo 2 >/proc/sys/vm/drop_caches; sleep 0.5; "
                   "for n in $(seq 600); do echo >$n.shut; done",
                   top_),
       kRoot);
  EXPECT_EQ(within(count), "0\n");
}

TEST_P(StaleFolders, RenamedFoldersAreReadFromTheDiskAgain) {
  outside("cd $top/open; for n in $(seq 50); do mkdir -p $n/a/b; echo >$n/a/b/f; done");
  const auto drop_names = [this] { must("sync; echo 2 >/proc/sys/vm/drop_caches", kRoot); };
  drop_names();
  EXPECT_EQ(within("cat $(seq -f $top/open/%g/a/b/f 50) | wc -l"), "50\n");
  outside("cd $top/open; for n in $(seq 50); do mv $n/a $n/keys; done");
  drop_names();
  EXPECT_EQ(within("cat $(seq -f $top/open/%g/keys/b/f 50) 2>&- | wc -l"), "0\n");
}

TEST_P(StaleFolders, NoRenameIsMissedWhileOthersRead) {
  outside(
      "mkfifo $top/go $top/went; for n in $(seq 40); do cat $top/go; mv $top/open/a $top/open/keys; "
      "echo >$top/went; cat $top/go; mv $top/open/keys $top/open/a; echo >$top/went; done >/dev/null 2>&1 &");
  EXPECT_EQ(within(R"sh(exec 2>&-; cd $top/open/a/b
    while :; do true <file; done & reader=$!
    turn() { : >$top/go; read -r line <$top/went; true <file && echo $1; }
    for n in $(seq 40); do turn stale; turn back; done | sort | uniq -c | xargs; kill $reader)sh"),
            "40 back\n");
}

TEST_P(StaleFolders, NewFoldersTakeTheMemoryOfRemovedOnes) {
  outside("cd $top; mkdir $(seq -f open/%g 100); for n in $(seq 100); do echo >open/$n/f; done");
  EXPECT_EQ(across("cat $top/open/*/f | wc -l",
                   "cd $top; rm -r open/[0-9]*; mkdir $(seq -f shut/%g 300); for n in $(seq 300); "
                   "do echo >shut/$n/f; done",
                   "cat $(seq -f $top/shut/%g/f 300) 2>&- | wc -l"),
            "100\n100\n0\n");
}

TEST_P(StaleFolders, ThePolicyChangesOrAnotherSandboxAsks) {
  EXPECT_EQ(
      across(kReadDeepFile, "cordon run --quiet --deny $top/open cat $top/open/a/b/file >~/other || true",
             kReadDeepFile),
      "text\ntext\ntext\n");
  EXPECT_EQ(must("cat ~/other"), "");
  EXPECT_EQ(across(kReadDeepFile, "cordon allow held --deny $top/open/a", kReadDeepFile),
            "text\ntext\nrefused\n");
}

// Its dentries stay as they are.
TEST_P(StaleFolders, AFolderIsMountedAtADeniedPath) {
  must(fmt::format("mount --bind {0}/open/a {0}/shut", top_), kRoot);
  EXPECT_TRUE(comes_true([this] { return within(kReadDeepFile) == "refused\n"; }));
  EXPECT_EQ(within("cat $top/shut/b/file 2>&- || echo refused"), "refused\n");
  must(fmt::format("umount {}/shut", top_), kRoot);
  EXPECT_TRUE(comes_true([this] { return within(kReadDeepFile) == "text\n"; }));
}

TEST_P(StaleFolders, ItsOwnRenamesAndOtherNamesInTheFolderAreJudged) {
  outside("cd $top/open/a/b; echo secret >.env; echo mine >.bashrc");
  EXPECT_EQ(within(R"sh(exec 2>&-; cd $top/open/a/b; cat file .env; echo >>.bashrc || echo protected
    mkdir -p own/x; echo own >own/x/f; cat own/x/f; mv own keys; cat keys/x/f || echo refused
    cordon run --quiet --deny file cat file || echo nested)sh"),
            "text\nprotected\nown\nrefused\nnested\n");
}

INSTANTIATE_TEST_SUITE_P(, StaleFolders, testing::Values("ext4", "tmpfs", "overlay"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace cordon::test
