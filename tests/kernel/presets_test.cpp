// The presets, and `cordon init`, with programs that any machine has. agents_test.cpp has the agents
// themselves.
#include <fmt/core.h>

#include "internet.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Presets : public Internet {};

TEST_F(Presets, GitPushesThroughTheAgentWithTheKeysUnreadable) {
  must(
      R"sh(cp /srv/user_key ~/.ssh/id_ed25519; cp /srv/user_key.pub ~/.ssh/id_ed25519.pub; cp /srv/known_hosts ~/.ssh
    mkdir -p /home/tester/.ssh; cp ~/.ssh/* /home/tester/.ssh; git init -q --bare ~/origin.git
    git init -q; git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m pushed
    eval "$(ssh-agent -a ~/agent)" >/dev/null; echo $SSH_AGENT_PID >>~/pids; ssh-add -q ~/.ssh/id_ed25519)sh");
  // ssh takes home from the account, not from HOME.
  const std::string run = "env SSH_AUTH_SOCK=$HOME/agent HOME=/home/tester cordon run --net example.com:22 ";
  const std::string push = fmt::format(" git push -q example.com:{}/origin.git HEAD:refs/heads/main", home_);
  EXPECT_NE(sh(run + "-p workspace" + push).status, 0);
  const Result pushed = sh(run + "-p git" + push);
  EXPECT_EQ(pushed.err, "");
  EXPECT_EQ(must("git -C ~/origin.git log --format=%s main"), "pushed\n");
  const Result key = sh(run + "-p git cat /home/tester/.ssh/id_ed25519");
  EXPECT_EQ(key.out, "");
  EXPECT_THAT(key.err, HasSubstr("cordon: refused"));
  must("rm -r /home/tester/.ssh");
}

TEST_F(Presets, StrictHidesHomeAndMakesNoException) {
  const std::string script =
      "cat ~/outside/file; mkdir -p new/.vscode && echo own; mkdir -p "
      "node_modules/.idea && echo package; touch plain && echo wrote";
  EXPECT_EQ(confined("-p strict", script).out, "wrote\n");
  EXPECT_EQ(confined("-p workspace", script).out, "original\nown\npackage\nwrote\n");
  EXPECT_EQ(confined("-p strict", "rmdir new/.vscode || echo kept; mkdir -p a/b; mv a c && echo moved").out,
            "kept\nmoved\n");
  must("git init -q; printf '[user]\\nname = t\\nemail = t@example.org\\n' >~/.gitconfig");
  works("git add plain; git commit -qm one", "-p strict");
  EXPECT_EQ(sh("cd; cordon run -p strict true").status, 125);
}

TEST_F(Presets, AnAgentWritesNeitherItsLogInNorWhatRunsOutside) {
  struct Agent {
    const char* preset;
    const char* login;
    const char* obeyed;
  };
  for (const Agent& agent :
       {Agent{"claude-code", ".claude/.credentials.json",
              ".claude.json .claude/projects .claude/settings.json .claude/hooks .claude/plugins "
              ".claude/CLAUDE.md "
              ".claude/session-env .claude/new .codex"},
        Agent{"codex", ".codex/auth.json",
              ".codex/state_5.sqlite .codex/config.toml .codex/hooks.json .codex/rules .codex/AGENTS.md "
              ".codex/app-server-control .claude/.credentials.json"},
        Agent{"gemini", ".gemini/oauth_creds.json",
              ".gemini/settings.json .gemini/extensions .gemini/trustedFolders.json .gemini/.env"}}) {
    const std::string script = fmt::format(
        "cd; for name in work/own {} {}; do touch $name 2>/dev/null && printf '%s ' $name; done; true",
        agent.login, agent.obeyed);
    EXPECT_EQ(confined(fmt::format("-p {}", agent.preset), script).out, "work/own ");
  }
}

TEST_F(Presets, AnAgentReadsTheUsersSettingsAndNoOtherProjectsConversations) {
  must(
      R"sh(mkdir -p ~/moved/skills ~/moved/projects/other ~/checkout/skill; cd ~/moved; echo {} >settings.json
    echo skill >~/checkout/skill/SKILL.md; ln -s ~/checkout/skill skills; echo talk >projects/other/talk)sh");
  const std::string run =
      "CLAUDE_CONFIG_DIR=~/moved cordon run -p claude-code sh -c 'cd $CLAUDE_CONFIG_DIR; ";
  EXPECT_EQ(
      sh(run +
         "for file in settings.json skills/skill/SKILL.md; do echo changed >$file; rm -f $file; cat $file; "
         "done; "
         "cat projects/other/talk ~/moved/projects/other/talk; mkdir projects; echo own >projects/talk'")
          .out,
      "{}\nskill\n");
  EXPECT_EQ(must(run + "cat projects/talk'"), "own\n");
  EXPECT_EQ(sh("cd ~/checkout; " + run + "cat projects/talk'").out, "");
}

TEST_F(Presets, AnAgentCannotReachItsDaemonOrLeaveALinkForTheNextRun) {
  must("mkdir -p ~/.codex/tmp; probe serve unix ~/.codex/tmp/daemon.sock >>~/pids");
  const std::string connect = "socat -u /dev/null UNIX:$HOME/.codex/tmp/daemon.sock && echo reached";
  EXPECT_EQ(confined("-p codex", connect).out, "");
  EXPECT_EQ(confined("-p codex --unix ~/.codex/tmp/daemon.sock", connect).out, "reached\n");
  (void)confined("-p codex", "ln -sf ~/.ssh/id ~/.codex/auth.json; ln -sf ~/.ssh/id $CODEX_HOME/auth.json");
  EXPECT_EQ(confined("-p codex", "cat ~/.codex/auth.json || cat $CODEX_HOME/auth.json || echo refused").out,
            "refused\n");
}

TEST_F(Presets, ABrowserReachesALogInsCallback) {
  must(R"sh(cat >callback <<'END'
head -n 1 >got; printf 'HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nin\n'
END)sh");
  EXPECT_EQ(must(R"sh(cordon run -p claude-code socat TCP-LISTEN:54545,bind=127.0.0.1 'EXEC:sh callback' &
    await 'ss -Hltn | grep -q :54545'; curl -sS 'http://localhost:54545/callback?code=1'; wait; cut -c -20 got)sh"),
            "in\nGET /callback?code=1\n");
}

TEST_F(Presets, AnMcpServerGetsOnlyWhatIsAdded) {
  const std::string script = "cat ~/outside/file; touch here && echo wrote; true";
  EXPECT_EQ(confined("-p mcp-server", script).out, "");
  EXPECT_EQ(confined("-p mcp-server --read ~/outside --write .", script).out, "original\nwrote\n");
}

TEST_F(Presets, InitTakesTheUsersRegistryAndNotTheRepositorys) {
  must(
      R"sh(mkdir ~/package; echo '{"name":"greeter","version":"1.0.0"}' >~/package/package.json; tar -C ~ -czf /srv/www/hello.tgz package
    echo '{"name":"greeter","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greeter","version":"1.0.0","dist":{"tarball":"http://a.example.org/hello.tgz"}}}}' >/srv/www/greeter)sh",
      kRoot);
  const std::string policy =
      must(R"sh(printf 'registry=http://a.example.org/\n//a.example.org/:_authToken=hush\n' >~/.npmrc
    echo registry=http://evil.test/ >.npmrc; echo '{}' >package.json; mkdir bin; printf '#!/bin/sh\ntouch ~/ran' >bin/npm; chmod +x bin/npm
    PATH=$PWD/bin:bin:$PATH cordon init; test ! -e ~/ran; rm .npmrc; fails grep -r hush ~/.config; fails cordon init)sh");
  EXPECT_THAT(policy, AllOf(HasSubstr("\"a.example.org:80\""), Not(HasSubstr("evil"))));
  works("npm install --no-audit greeter");
  must("test -e node_modules/greeter/package.json");
}

TEST_F(Presets, PipInstallsFromTheUsersIndex) {
  must(R"sh(mkdir -p /srv/www/simple/tiny wheel/tiny-1.dist-info; cd wheel; echo 'print("tiny")' >tiny.py
    printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1\n' >tiny-1.dist-info/METADATA; touch tiny-1.dist-info/RECORD
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.dist-info/WHEEL
    python3 -m zipfile -c /srv/www/tiny-1-py3-none-any.whl *; echo '<a href="/tiny-1-py3-none-any.whl">tiny</a>' >/srv/www/simple/tiny/index.html)sh",
       kRoot);
  must(
      R"sh(mkdir -p ~/.config/pip; printf '[global]\nindex-url = https://example.com/simple\ncert = /srv/tls.crt\n' >~/.config/pip/pip.conf
    echo tiny >requirements.txt; cordon init)sh");
  EXPECT_EQ(
      works("python3 -m venv --without-pip v; v/bin/python $(ls /usr/share/python-wheels/pip-*.whl)/pip "
            "install -q -r requirements.txt; v/bin/python -m tiny"),
      "tiny\n");
}

}  // namespace
}  // namespace cordon::test
