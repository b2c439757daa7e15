#include "base/surroundings.h"
#include "git_guard/forecast.h"
#include "repository.h"

namespace cordon {
namespace {

class GitForecast : public WithRepository {
 protected:
  // Since they parted, `main` has changed `ours`, and `topic` has changed `theirs`. Both have added `same`.
  void SetUp() override {
    WithRepository::SetUp();
    must(R"sh(mkdir deep; echo 1 >ours; echo 1 >theirs; echo 1 >deep/kept; git add -A; git commit -qm base
      git switch -qc topic; echo 2 >theirs; echo 2 >same; git add -A; git commit -qm topic
      git switch -q main; echo 2 >ours; echo 2 >same; git add -A; git commit -qm main
      git update-ref refs/remotes/origin/far topic; git branch -q -u topic)sh");
  }

  [[nodiscard]] Forecast of(const std::string& line) const {
    Words words = {"-C", top_ + "/deep"};
    std::ranges::copy(split(line, ' '), std::back_inserter(words));
    const GitCall call = parse_git_call(words);
    return forecast(Repository("/usr/bin/git", call.options), call.command, call.arguments);
  }

  [[nodiscard]] std::string files(const std::string& line) const {
    std::string names;
    for (const std::string& file : of(line).files) names += file.substr(top_.size() + 1) + " ";
    return names;
  }
};

TEST_F(GitForecast, ASwitchWritesWhatDiffers) {
  for (const char* line :
       {"switch topic", "checkout -q topic --", "switch -", "switch -qc new topic", "switch far",
        "checkout -bnew topic", "-c a.b=c switch --create new --track origin/far", "rebase",
        "rebase --onto topic HEAD~", "reset --hard topic", "reset --keep topic"})
    EXPECT_EQ(files(line), "ours theirs ") << line;
  EXPECT_EQ(files("switch --orphan new"), "a deep/kept ours same theirs ");
}

TEST_F(GitForecast, AMergeWritesOnlyWhatTheyChanged) {
  for (const char* line : {"merge topic", "merge", "merge -m main --no-ff topic"})
    EXPECT_EQ(files(line), "theirs ") << line;
  EXPECT_EQ(files("cherry-pick -x topic"), "same theirs ");
  EXPECT_EQ(files("revert HEAD"), "ours same ");
}

TEST_F(GitForecast, OtherFormsWriteNothingUnnamed) {
  for (const char* line : {"switch -c topic2", "checkout -B topic", "checkout topic -- ours",
                           "checkout topic ours", "checkout kept", "switch missing", "merge --abort",
                           "merge -s ours topic", "merge HEAD~", "rebase HEAD~", "rebase --continue",
                           "reset topic", "switch -h topic", "stash", "--help switch topic", "switch -c"})
    EXPECT_EQ(files(line), "") << line;
}

TEST_F(GitForecast, AStashWritesWhatHasBeenEdited) {
  must("echo 3 >ours");
  EXPECT_EQ(files("stash -m note"), "ours ");
  EXPECT_EQ(files("reset --hard"), "ours ");
  EXPECT_EQ(files("stash push kept") + files("stash list"), "");
  must("git stash -q");
  EXPECT_EQ(files("stash pop") + files("stash apply 0"), "ours ours ");
}

TEST_F(GitForecast, ASparseCheckoutMakesNoFileOutsideItself) {
  must("git sparse-checkout set --no-cone /deep /ours");
  EXPECT_EQ(files("switch topic"), "ours ");
}

TEST_F(GitForecast, WorktreesAndSubmodulesNeedFolders) {
  must("git worktree add -q deep/old; git config -f .gitmodules 'submodule.a b.path' 'lib/a b'");
  EXPECT_EQ(files("worktree remove -f old"), "deep/old/.git ");
  EXPECT_EQ(of("worktree add -b name new topic").empty_folders, Words{top_ + "/deep/new"});
  EXPECT_EQ(of("submodule --quiet update --init").empty_folders, Words{top_ + "/lib/a b"});
}

TEST(GitGuardPath, LosesOnlyItsOwnFolder) {
  EXPECT_EQ(without_folder("/g:/a::/g/:/g/b:", "/g"), "/a::/g/b:");
  EXPECT_EQ(without_folder("/g", "/g/"), "");
}

}  // namespace
}  // namespace cordon
