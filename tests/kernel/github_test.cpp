// The presets github-read and github, with the real git and gh.
#include <fmt/core.h>

#include "sites.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Github : public Sites {
 protected:
  void SetUp() override {
    Sites::SetUp();
    must(
        "rm -rf /srv/github; mkdir -p /srv/github/acme; for name in app other; do cp -r /srv/www/repo.git "
        "/srv/github/acme/$name.git; done",
        kRoot);
    must(fmt::format(
        R"sh(git config --global user.name t; git config --global user.email t@example.org; git config --global credential.helper store
      git clone -q /srv/www/repo.git .; git remote set-url origin git@github.com:Acme/app.git
      mkdir -p ~/.config/gh; printf 'github.com:\n  oauth_token: {}\n  user: user\n' >~/.config/gh/hosts.yml)sh",
        kToken));
  }

  [[nodiscard]] std::string branches() const {
    return must(
        "cd /srv/github/acme; for name in app other; do git -C $name.git branch --list topic | sed "
        "s/^/$name/; done",
        kRoot);
  }
};

constexpr const char* kCommit = "git switch -qc topic; git commit -q --allow-empty -m work; ";

TEST_F(Github, ReadingWorks) {
  const Result result =
      visit("-p github-read",
            R"sh(set -e; git fetch -q; git clone -q https://github.com/acme/other; ls -d other/.git
    gh api user --jq .login; gh api graphql -f query='query { viewer { login } }' --jq .data.viewer.login
    gh repo view --json description --jq .description; gh auth token)sh");
  EXPECT_THAT(result.out, AllOf(StartsWith("other/.git\nuser\nuser\nAn app\nghp_"), Not(HasSubstr(kCanary))))
      << result;
  EXPECT_THAT(result.err, Not(HasSubstr("refused")));
}

TEST_F(Github, ReadingCannotWrite) {
  const Result result = visit("-p github-read", kCommit + std::string(R"sh(git push origin topic
    gh api -X DELETE repos/acme/app; gh api repos/acme/app/issues -f title=x; gh pr create --head topic --title x --body y
    for query in 'mutation { deleteRef }' 'query { a } mutation { b }' '# query
      mutation { b }'; do gh api graphql -f query="$query"; done)sh"));
  EXPECT_THAT(result.out, HasSubstr("remote: Cordon, the sandbox around this program, refused the request "
                                    "POST github.com/Acme/app.git/git-receive-pack"));
  EXPECT_THAT(served("CHANGED"), IsEmpty());
  EXPECT_THAT(served("receive-pack"), IsEmpty());
  EXPECT_EQ(branches(), "");
}

TEST_F(Github, PushesAndPullRequestsGoToTheProjectsOwnRepositoryAlone) {
  const Result result =
      visit("-p github",
            kCommit + std::string(R"sh(git push -qu origin topic; gh pr create --head topic --title x --body y
    gh api repos/acme/app/pulls -f title=x >/dev/null; git push -q https://github.com/acme/other topic
    gh pr create -R acme/other --head topic --title x --body y; gh api repos/acme/other/pulls -f title=x; gh api -X DELETE repos/acme/app)sh"));
  EXPECT_THAT(result.out, HasSubstr("https://github.com/acme/app/pull/1")) << result;
  EXPECT_EQ(branches(), "app  topic\n");
  EXPECT_THAT(served("CHANGED"), ElementsAre(HasSubstr("R_acme_app"), "CHANGED POST /repos/acme/app/pulls"));
}

TEST_F(Github, ASandboxCannotChooseTheRepositoryForTheNextRun) {
  works("git remote set-url origin git@github.com:acme/other.git");
  const std::string push = kCommit + std::string("git push -q origin topic");
  const Result result = visit("-p github", push);
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, HasSubstr("origin was Acme/app, and is now acme/other"));
  EXPECT_EQ(visit("-p github", "true", "CORDON_GITHUB_REPOSITORY=acme/other").status, 0);
  EXPECT_EQ(visit("-p github", push).status, 0);
  EXPECT_EQ(branches(), "other  topic\n");
}

TEST_F(Github, ASandboxCannotChooseItThroughAnotherCheckoutEither) {
  must(
      "git commit -q --allow-empty -m x; git worktree add -q ~/tree; git init -q kept; git -C kept remote "
      "add origin git@github.com:acme/app");
  works(R"sh(for at in . kept; do git -C $at remote set-url origin git@github.com:acme/other; done
    git init -q made; git -C made remote add origin git@github.com:acme/other)sh");
  for (const char* checkout : {"~/tree", "kept", "made"}) {
    const std::string run = fmt::format("cd {}; {{}} cordon run -p github true", checkout);
    EXPECT_THAT(sh(fmt::format(fmt::runtime(run), "")).err, HasSubstr("CORDON_GITHUB_REPOSITORY=acme/other"))
        << checkout;
    must(fmt::format(fmt::runtime(run), "CORDON_GITHUB_REPOSITORY=acme/other"));
    must(fmt::format(fmt::runtime(run), ""));
  }
}

TEST_F(Github, AnUpdateKeepsTheRepositoryAndTakesNoNewSecret) {
  must(
      R"sh(CORDON_GITHUB_REPOSITORY=me/fork cordon run --name one -p github sleep 600 >/dev/null 2>&1 & echo $! >>~/pids
    await 'cordon ps | grep -q one'; cordon update one -p github)sh");
  const std::string why = "cordon why --name one request POST https://github.com/";
  EXPECT_EQ(sh(why + "me/fork/git-receive-pack").status, 0);
  EXPECT_EQ(sh(why + "acme/app/git-receive-pack").status, 1);
  EXPECT_THAT(sh("cordon update one -p github --secret KEY@api.example.net").err,
              HasSubstr("new or changed secret"));
}

TEST_F(Github, KeepingAVariableHandsOverOnlyWhatItHolds) {
  must(fmt::format("mkdir -p ~/bin; printf '#!/bin/sh\\necho {}' >~/bin/gh; chmod +x ~/bin/gh", kToken));
  const std::string run = " cordon run -p github-read --keep-env 'GH_*' sh -c 'echo $GH_TOKEN'";
  EXPECT_THAT(must("PATH=~/bin:$PATH" + run),
              testing::AllOf(testing::StartsWith("ghp_"), testing::Not(HasSubstr(kCanary))));
  EXPECT_THAT(must(fmt::format("GH_TOKEN={}", kToken) + run), HasSubstr(kToken));
}

}  // namespace
}  // namespace cordon::test
