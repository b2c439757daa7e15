#include "launch/git_folder.h"

#include "base/io.h"
#include "launch/git_index_format.h"
#include "repository.h"

namespace cordon {
namespace {

class GitFolders : public WithRepository {
 protected:
  void SetUp() override {
    WithRepository::SetUp();
    must("git clone -q . lib/one; git clone -q . lib/two; git add lib 2>/dev/null; git commit -qm linked");
  }

  [[nodiscard]] std::vector<std::string> submodules(const std::string& tree = "") const {
    return GitFolder::behind(top_ + tree + "/.git").value().submodules(top_ + tree).value();
  }

  [[nodiscard]] std::string hazards(const std::string& tree) const {
    std::string names;
    for (const GitFolder::Hazard& hazard :
         GitFolder::behind(top_ + tree + "/.git").value().hazards(top_ + tree))
      names += hazard.name + ";";
    return names;
  }

  [[nodiscard]] bool is_read(const std::string& from, const std::string& to) const {
    std::string index = read_file(top_ + "/.git/index");
    index.replace(index.rfind(from), to.size(), to);
    return links_in_git_index(index, 20, Entries::kSubmodules).has_value();
  }
};

TEST_F(GitFolders, SubmodulesAreFoundInEachFormOfIndex) {
  for (const char* script :
       {"true", "echo b >b; git add -N b", "git update-index --index-version 4",
        "git config index.threads 2; git update-index --force-write-index; grep -q IEOT .git/index",
        "git update-index --index-version 2", "git update-index --split-index"}) {
    must(script);
    EXPECT_THAT(submodules(), testing::IsSupersetOf({"lib/one", "lib/two"})) << script;
  }
  must("git update-index --cacheinfo 160000,$(git rev-parse HEAD),a");
  EXPECT_THAT(submodules(), testing::Contains("a"));
  must(
      "git init -q --object-format=sha256 long; cd long; git update-index --add --cacheinfo 160000,$(printf "
      "%064d 1),x");
  EXPECT_THAT(submodules("/long"), testing::ElementsAre("x"));
}

TEST_F(GitFolders, ASparseIndexHidesNoSubmodule) {
  must(
      "git update-index --force-remove lib/one lib/two; rm -rf lib; mkdir lib; touch lib/a; git add lib;"
      "git commit -qm plain; git sparse-checkout set --sparse-index other; git init -q lib/deep/late");
  EXPECT_THAT(submodules(), testing::ElementsAre("lib/deep/late"));
}

TEST_F(GitFolders, AnIndexThatGitCouldReadOtherwiseIsNotRead) {
  must("git -c index.threads=2 update-index --force-write-index");
  EXPECT_TRUE(is_read("lib/two", "lib/too"));
  EXPECT_FALSE(is_read("lib/two", "../xtwo"));
  EXPECT_FALSE(is_read("\7lib/two", "\3"));
  EXPECT_FALSE(is_read("EOIE", std::string("EOIE\0\0\0\x18\0\0\0\x0c", 12)));
  EXPECT_FALSE(is_read("IEOT", std::string("IEOT\0\0\0\x14\0\0\0\1\0\0\0\x0d", 16)));
}

TEST_F(GitFolders, AFreshCloneHasNoHazard) {
  must(
      "git -c protocol.file.allow=always submodule -q add ./lib/one sub; git -C lib/one worktree add -q "
      "../tree");
  for (const char* tree : {"/lib/one", "/sub", "/lib/tree"}) EXPECT_EQ(hazards(tree), "") << tree;
}

TEST_F(GitFolders, EachWayToAProgramIsAHazard) {
  must(
      R"sh(cd lib/one; git worktree add -q ../tree; git config core.worktree ../..; git config filter.a.clean evil
    git config remote.origin.url ext::evil; git config include.path ../more; touch .git/hooks/post-index-change
    printf '[core]\npager = evil' >.git/worktrees/tree/config.worktree; echo '[' >>../two/.git/config)sh");
  EXPECT_EQ(hazards("/lib/tree"),
            "core.worktree;remote.url;filter.clean;include.path;core.pager;the hook post-index-change;");
  EXPECT_EQ(hazards("/lib/two"), "a configuration that cannot be read;");
}

TEST_F(GitFolders, AHashThatGitIgnoresLeavesTheIndexUnchecked) {
  must("git config --unset core.repositoryformatversion; git config extensions.objectformat sha256");
  EXPECT_FALSE(GitFolder::behind(top_ + "/.git").value().submodules(top_));
}

TEST_F(GitFolders, APointerThatLeadsEachProcessElsewhereLeadsNowhere) {
  must("mkdir p q; echo \"gitdir: /proc/self/root$PWD/.git\" >p/.git; echo \"gitdir: $PWD/.git\" >q/.git");
  EXPECT_FALSE(GitFolder::behind(top_ + "/p/.git"));
  EXPECT_TRUE(GitFolder::behind(top_ + "/q/.git"));
}

TEST_F(GitFolders, APointerIsReadAsGitReadsIt) {
  must(R"sh(mkdir p 'lib/one/.git
'; printf 'gitdir: ../lib/one/.git\n/../../two/.git\r\n' >p/.git; git -C p rev-parse --git-dir | grep -q two)sh");
  EXPECT_EQ(GitFolder::behind(top_ + "/p/.git").value().path(), top_ + "/lib/two/.git");
}

}  // namespace
}  // namespace cordon
