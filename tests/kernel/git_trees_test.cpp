// Commands of git's that change a working tree, and repositories within a project.
#include "listening.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The branch `topic` changes an ordinary file and a protected one, and `plain` only the first.
class GitTrees : public Listening<Enforcing> {
 protected:
  void SetUp() override {
    Enforcing::SetUp();
    must(
        R"sh(printf '[user]\nname = t\nemail = t@example.org\n[alias]\nco = checkout -q\n[protocol "file"]\nallow = always\n' >~/.gitconfig
      git init -q -b main; mkdir .vscode; echo 1 | tee a >.vscode/settings.json; git add -A; git commit -qm one
      git co -b plain; echo 2 >a; git commit -qam two
      git co -b topic; echo 2 >.vscode/settings.json; git commit -qam three; git co main)sh");
  }

  [[nodiscard]] std::string state() const { return must("git status -sb; cat a .vscode/settings.json"); }
};

TEST_F(GitTrees, ACommandThatWouldChangeAProtectedFileChangesNothing) {
  must(
      "git co -b adds main; echo 2 >a; mkdir -p .claude/hooks; touch .claude/hooks/x; git add -A; git commit "
      "-qm adds;"
      "git co main");
  const Result result = confined("", R"sh(
    for words in "switch topic" "co topic" "merge topic" "pull -q . topic" "pull -q --rebase . topic" "co adds"; do
      git $words && echo "$words went through"
    done; ls -A)sh");
  EXPECT_EQ(result.out, ".git\n.vscode\na\n") << result;
  EXPECT_THAT(result.err,
              testing::AllOf(HasSubstr("git switch has changed nothing"), HasSubstr("allow with --write")));
  EXPECT_EQ(sh("cordon run git switch topic").status, 1);
  EXPECT_EQ(state(), "## main\n1\n1\n");
  works("git pull -q . plain; git switch -q topic", "--write .vscode/settings.json");
  EXPECT_EQ(state(), "## topic\n2\n2\n");
}

TEST_F(GitTrees, AWrapperAroundTheGuardFindsGit) {
  EXPECT_EQ(
      works(R"sh(mkdir bin; printf '#!/bin/sh\nexec %s "$@"' $(command -v git) >bin/git; chmod +x bin/git
    PATH=$PWD/bin:$PATH git pull -q . plain; PATH=$PWD/bin git rev-parse --abbrev-ref HEAD; cat a)sh"),
      "main\n2\n");
}

TEST_F(GitTrees, TheQuestionComesBeforeAnythingChanges) {
  listen();
  start("git switch -q topic");
  const Json question = next_question();
  EXPECT_EQ(must("cat a"), "1\n");
  answer(question, "allow");
  EXPECT_EQ(outcome(), "status 0\n");
  EXPECT_EQ(state(), "## topic\n2\n2\n");
}

TEST_F(GitTrees, AWorktreeIsMadeOrRemovedWholeOrNotAtAll) {
  must("git worktree add -q users plain; mkdir empty");
  EXPECT_NE(confined("", "git worktree remove users").status, 0);
  EXPECT_EQ(must("git -C users status -sb"), "## plain\n");
  works("git worktree add -q empty topic; test -e empty/a; git worktree remove empty; test ! -e empty");
}

TEST_F(GitTrees, SubmodulesAreSetUpAndUpdated) {
  must(R"sh(git clone -q . ~/outside/lib; git submodule -q add ~/outside/lib deps/lib; git commit -qm lib
    git submodule -q add ~/outside/lib users; git commit -qm users; git -C users config alias.a '!true'
    git -C users co -b ahead; git -C users commit -q --allow-empty -m ahead
    git submodule -q deinit deps/lib; rm -rf .git/modules/deps)sh");
  const Result result = confined("", "git submodule -q update --init");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(must("git status -s; cat deps/lib/a; git -C users log --format=%s"), "1\none\n") << result;
}

class PlantedSubmodules : public GitTrees {
 protected:
  static constexpr const char* kMake = "git clone -q . sub;";
  static constexpr const char* kLink = "git add sub 2>/dev/null;";
  static constexpr const char* kArm = "git -C sub config core.fsmonitor \"touch ~/ran; false\";";

  [[nodiscard]] bool status_runs_it() const {
    return sh("rm -f ~/ran; git status; test -e ~/ran").status == 0;
  }
};

TEST_F(PlantedSubmodules, AreDisarmedUntilTheUserAcceptsThem) {
  works(std::string(kMake) + kLink);
  EXPECT_EQ(must("ls -d sub/.git*"), "sub/.git\n");
  const Result result = confined("--quiet", std::string(kArm) + "chmod 555 sub");
  EXPECT_THAT(result.err, HasSubstr("core.fsmonitor"));
  EXPECT_FALSE(status_runs_it());

  const size_t step = result.err.find("git config --add");
  must("mv sub/.git.disarmed-* sub/.git; " + result.err.substr(step, result.err.find('`', step) - step));
  works("true");
  EXPECT_TRUE(status_runs_it());
  works("touch sub/.git/hooks/post-index-change");
  EXPECT_FALSE(status_runs_it());
}

TEST_F(PlantedSubmodules, AreFoundWhenLinkedLaterAndWhenTheLauncherIsKilled) {
  works(std::string(kMake) + kArm);
  EXPECT_EQ(must("ls -d sub/.git*"), "sub/.git\n");
  must("sync; echo 2 >/proc/sys/vm/drop_caches", kRoot);
  must(std::string("cordon run sh -c '") + kLink +
       "touch up; sleep 1000' & echo $! >~/launcher; await 'test -e up'");
  EXPECT_TRUE(status_runs_it());
  must("kill -KILL $(cat ~/launcher); await 'test ! -e sub/.git'");
  EXPECT_FALSE(status_runs_it());
}

TEST_F(PlantedSubmodules, AreDisarmedWhateverTheirShape) {
  must("git config core.hooksPath tools; git clone -q . ~/outside/sub");
  const std::string made = "cp -r ~/outside/sub .;" + std::string(kLink);
  const std::map<std::string, std::string> scripts = {
      {"a hook that cannot be read", made + kArm + "ln -s /proc/self/mem sub/.git/hooks/x"},
      {"a file that each process finds elsewhere",
       made + "cp sub/.git/config cfg;" + kArm +
           "mv sub/.git/config sub/cfg; ln -s /proc/self/cwd/cfg sub/.git/config"},
      {"the user's own setting", "git worktree add -q --detach sub;" + std::string(kLink) +
                                     "cd sub; mkdir tools; echo 'touch ~/ran' >tools/post-index-change; "
                                     "chmod +x tools/*; touch -d 2001-01-01 a"},
      {"a spoilt index", made + "git commit -qm linked;" + kArm + "echo >.git/index"}};
  for (const auto& [name, script] : scripts) {
    for (const bool is_checked : {true, false}) {
      EXPECT_EQ(confined(is_checked ? "" : "-p open", script).status, 0) << name;
      must("git ls-files >/dev/null 2>&1 && test -e .git/index || { rm -f .git/index; git read-tree HEAD; }");
      EXPECT_EQ(status_runs_it(), !is_checked) << name;
      must("rm -rf sub .git/worktrees; git reset -q plain~");
    }
  }
}

TEST_F(PlantedSubmodules, AreFoundAmongModulesAndInOtherWorktrees) {
  must("git worktree add -q ~/outside/tree plain");
  const Result result = sh(R"sh(cd ~/outside/tree; cordon run --write ~/work sh -ec 'cd ~/work
    git clone -q . sub; git add sub 2>/dev/null; git -C sub config core.pager evil
    git init -q --bare .git/modules/a; git init -q --bare .git/modules/a/b; touch .git/modules/a/b/hooks/x')sh");
  EXPECT_EQ(
      must("ls -d sub/.git* .git/modules/a .git/modules/a/b .git/*.disarmed-* 2>/dev/null | cut -d- -f1"),
      ".git/b.disarmed\n.git/modules/a\nsub/.git.disarmed\n")
      << result;
}

TEST_F(PlantedSubmodules, TheUsersOwnAreLeftAlone) {
  must(std::string(kMake) + kArm);
  EXPECT_THAT(confined("", kLink).err, Not(HasSubstr("disarmed")));
  EXPECT_TRUE(status_runs_it());
}

}  // namespace
}  // namespace cordon::test
