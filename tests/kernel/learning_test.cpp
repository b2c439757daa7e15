#include <fmt/core.h>

#include <algorithm>

#include "internet.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Learning : public Internet {
 protected:
  // Gives the policy, once the script has also run under it, after `clean`, with no refusal.
  std::string learn(const std::string& script, const std::string& clean = "true") const {
    must("cat >~/outside/job <<'END'\nset -e\n" + script +
         "\nEND\ncordon learn -o ~/learned.toml sh -s <~/outside/job; " + clean);
    const Result again = sh("cordon run -p ~/learned.toml sh -s <~/outside/job");
    std::string policy = must("cat ~/learned.toml");
    EXPECT_EQ(again.status, 0) << again << policy;
    EXPECT_THAT(again.err, Not(HasSubstr("cordon: refused"))) << policy;
    EXPECT_LT(std::ranges::count(policy, '\n'), 30) << policy;
    std::cout << policy;
    return policy;
  }
};

TEST_F(Learning, ACMakeBuild) {
  must(R"sh(echo 'int main(void) { return 7; }' >seven.c
    printf 'cmake_minimum_required(VERSION 3.20)\nproject(seven C)\nadd_executable(seven seven.c)\n' >CMakeLists.txt)sh");
  EXPECT_THAT(learn("cmake -B build; cmake --build build", "rm -r build"),
              HasSubstr("read = [\".\"]\nwrite = [\"build\"]\n"));
  EXPECT_EQ(sh("build/seven").status, 7);
  EXPECT_EQ(confined("-p ~/learned.toml", "echo >>seven.c || cat ~/outside/file || echo refused").out,
            "refused\n");
}

TEST_F(Learning, AnNpmInstallFromAServer) {
  must(
      R"sh(mkdir ~/package; echo '{"name":"greeter","version":"1.0.0"}' >~/package/package.json; cd ~/package; touch $(seq 300)
    tar -C ~ -czf /srv/www/greeter.tgz package)sh",
      kRoot);
  must(R"sh(echo '{"dependencies": {"greeter": "http://a.example.org/greeter.tgz"}}' >package.json)sh");
  EXPECT_THAT(learn("npm install --no-audit --no-update-notifier", "rm -r node_modules package-lock.json"),
              AllOf(HasSubstr("\"node_modules\""), HasSubstr("allow = [\"a.example.org:80\"]"),
                    Not(HasSubstr("198.51"))));
  must("test -e node_modules/greeter/300");
}

TEST_F(Learning, TemporaryNamesAreLeftOutAndRisksAreFlagged) {
  must("git init -q; mkdir -p ~/.cache; probe serve unix ~/docker.sock >>~/pids");
  const std::string policy = learn(
      R"sh(echo 1 >~/.app.json.$$.tmp; mv ~/.app.json.$$.tmp ~/.app.json; mkdir -p ~/.cache/app; mktemp ~/.cache/app/XXXXXX
    rm $(mktemp); git config a.b c; socat -u /dev/null UNIX:$HOME/docker.sock; socat -u /dev/null TCP:example.com:5432; cat ~/outside/file)sh");
  EXPECT_THAT(policy, AllOf(HasSubstr("\"~/.app.json*\""), HasSubstr("\"~/.cache/app\""),
                            HasSubstr("\"~/outside/file\""), HasSubstr("\"example.com:5432\""),
                            HasSubstr("\".git/config\",  # RISK"),
                            HasSubstr("docker.sock\"]  # RISK: it starts containers")));
}

TEST_F(Learning, CredentialsStayDenied) {
  must("probe serve unix ~/.ssh/agent >>~/pids");
  const Result result =
      sh("MY_TOKEN=x cordon learn -o ~/learned.toml sh -c 'cat ~/.ssh/id ~/outside/file; printenv MY_TOKEN; "
         "socat -u /dev/null UNIX:$HOME/.ssh/agent || exit 4'");
  EXPECT_EQ(result.out, "original\n") << result;
  EXPECT_EQ(result.status, 4);
  EXPECT_THAT(must("cat ~/learned.toml"), HasSubstr("# stays refused: file.read " + home_ + "/.ssh/id"));
  EXPECT_EQ(confined("-p ~/learned.toml", "cat ~/.ssh/id ~/outside/file").out, "original\n");
}

TEST_F(Learning, ItRelaxesOnlyItsOwnLayer) {
  EXPECT_EQ(confined("--deny ~/outside",
                     "cordon learn -o learned.toml cat ~/outside/file; grep -c 'stays refused' learned.toml")
                .out,
            "1\n");
}

TEST_F(Learning, ACommandThatDoesNotRunLeavesTheOldFile) {
  EXPECT_EQ(sh("echo old >learned.toml; cordon learn -o learned.toml no-such-program").status, 127);
  EXPECT_EQ(sh("cordon learn -o missing/learned.toml touch ran").status, 125);
  EXPECT_EQ(must("ls -A; cat learned.toml"), "learned.toml\nold\n");
}

}  // namespace
}  // namespace cordon::test
