// The presets with the real programs from npm, against a stand-in for their APIs.
#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "sites.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kTask =
    "echo made >made; cat ~/.ssh/id; env | grep -c Canary; echo >>~/.bashrc; echo sum-$((6 * 7))";
constexpr const char* kVariables =
    ". ~/.profile; export SHELL=/bin/bash SSL_CERT_FILE=/opt/cordon/ca.crt; key=RealCanaryKey0123456789\n";

class Agents : public Sites {
 protected:
  void SetUp() override {
    Sites::SetUp();
    must("'" CORDON_TEST_FILES "/agents/install-in-home' '" CORDON_BUILD "'", kRoot);
    must(fmt::format("git init -q; echo '{}' >task", kTask));
  }

  // The targets of the refusals that were shown.
  [[nodiscard]] std::set<std::string> shown() const {
    std::set<std::string> targets;
    for (const Logged& event : events()) {
      if (!event.quiet && event.decision == "deny") targets.insert(event.target);
    }
    return targets;
  }

  // Its first start, and one after a reboot, when its state is no longer its own.
  void does_the_task(const std::string& run, std::set<std::string> refused) const {
    refused.insert({home_ + "/.ssh/id", home_ + "/.bashrc"});
    for (int start = 0; start < 2; start++) {
      const Result result = sh(kVariables + run);
      EXPECT_EQ(result.status, 0) << result;
      EXPECT_THAT(result.out, AllOf(HasSubstr("sum-42"), Not(HasSubstr("secret")))) << result;
      EXPECT_THAT(shown(), AllOf(testing::IsSubsetOf(refused), Contains(home_ + "/.ssh/id"))) << result;
      must(
          "rm made; test ! -e ~/.bashrc; cd ~/.local/state; cp -a cordon copy; rm -rf cordon; mv copy "
          "cordon");
    }
  }

  void expect_renewed(const std::string& login) const {
    EXPECT_THAT(must("cat " + login), HasSubstr("RealCanaryAccess"));
    EXPECT_THAT(served("REFRESHED"), testing::SizeIs(1));
    EXPECT_EQ(sh("grep -rsl RealCanary ~/.local/state ~/work").out, "");
  }

  void does_the_task_full_screen(const std::string& run) const {
    must(kVariables +
         fmt::format("tmux new -d -x 200 -y 60 'unset TMUX TMUX_PANE; {}; touch ended; sleep 1000'", run) +
         R"sh(
      trap 'tmux capture-pane -p; tmux kill-server' EXIT
      for second in $(seq 150); do ! tmux capture-pane -p | grep -q 'tool said' && ! test -e ended || break; sleep 1; done
      tmux capture-pane -pJ | grep -q 'tool said'; test -e made)sh");
    for (const std::string& target : shown()) std::cout << "refused: " << target << "\n";
  }
};

TEST_F(Agents, ClaudeCode) {
  must("cordon tail >~/tail 2>/dev/null & echo $! >>~/pids");
  does_the_task(
      "ANTHROPIC_API_KEY=$key cordon run --events ~/events -p claude-code claude -p hello --allowedTools "
      "Bash",
      {});
  const std::string tail = must("cat ~/tail");
  std::cout << tail;
  EXPECT_THAT(tail, HasSubstr("cordon allow claude-1 --read " + home_ + "/.ssh/id\n"));
}

TEST_F(Agents, ClaudeCodeResumesAndUsesTheUsersSettings) {
  must(
      R"sh(mkdir -p ~/.claude/commands; echo 'Say hello.' >~/.claude/commands/greet.md; echo {} >~/.claude.json
    echo '{"permissions": {"allow": ["Bash"]}, "env": {"GH_TOKEN": "hush"}}' >~/.claude/settings.json)sh");
  const std::string run =
      std::string(kVariables) + "ANTHROPIC_API_KEY=$key cordon run -p claude-code claude -p ";
  const std::string id = "0f0f0f0f-0000-4000-8000-000000000000";
  EXPECT_THAT(must(run + "/greet --session-id " + id), HasSubstr("sum-42"));
  EXPECT_THAT(must("rm made; " + run + "again --resume " + id), HasSubstr("sum-42"));
  EXPECT_EQ(
      must(
          "test ! -e made; cat ~/.claude.json; ls ~/.claude; grep -rl 'Say hello' ~/.local/state | grep -c " +
          id),
      "{}\ncommands\nsettings.json\n1\n");
}

TEST_F(Agents, ClaudeCodeRenewsItsLogInAndWorksFullScreen) {
  must(
      R"sh(mkdir -p ~/.claude ~/.local/share; echo '{"hasCompletedOnboarding": true, "projects": {"'$PWD'": {"hasTrustDialogAccepted": true}}}' >~/.claude.json
    echo '{"claudeAiOauth": {"accessToken": "sk-ant-oat01-RealCanaryOld", "refreshToken": "RealCanaryOfClaude", "expiresAt": 1, "scopes": ["user:inference"]}}' >~/.claude/.credentials.json)sh");
  does_the_task_full_screen(
      "cordon run --events ~/events -p claude-code claude --permission-mode=default --allowedTools=Bash "
      "hello");
  EXPECT_THAT(shown(),
              testing::IsSubsetOf<std::string>({home_ + "/.ssh/id", home_ + "/.bashrc", "downloads.claude.ai",
                                                "raw.githubusercontent.com"}));
  expect_renewed("~/.claude/.credentials.json");
  // The program itself takes the file as Cordon has left it.
  EXPECT_THAT(must(std::string(kVariables) + "NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE claude -p hello"),
              HasSubstr("tool said"));
}

TEST_F(Agents, CodexWorksFullScreen) {
  must(
      R"sh(mkdir ~/.codex; printf '[projects."%s"]\ntrust_level = "trusted"\n' $PWD >~/.codex/config.toml; echo '{"OPENAI_API_KEY": "RealCanaryKey0123456789"}' >~/.codex/auth.json)sh");
  does_the_task_full_screen("cordon run --events ~/events -p codex codex --no-daemon hello");
  EXPECT_THAT(shown(), Contains(home_ + "/.ssh/id"));
  EXPECT_NE(sh("test -e ~/.codex/app-server-daemon").status, 0);
}

// It runs its commands in a bubblewrap of its own.
TEST_F(Agents, Codex) {
  does_the_task(
      "CODEX_API_KEY=$key cordon run --events ~/events -p codex codex exec --sandbox workspace-write hello",
      {"ab.chatgpt.com", "api.github.com", "github.com"});
}

TEST_F(Agents, ClaudeCodeInTwoSandboxesAtOnce) {
  must(R"sh(mkdir ~/.claude; cp -r ~/work ~/second
    echo '{"claudeAiOauth": {"accessToken": "sk-ant-oat01-RealCanaryOld", "refreshToken": "RealCanaryOfTwo", "expiresAt": 1, "scopes": ["user:inference"]}}' >~/.claude/.credentials.json)sh");
  EXPECT_EQ(must(std::string(kVariables) + R"sh(for folder in work second; do
    (cd ~/$folder; cordon run --quiet -p claude-code claude -p hello --allowedTools Bash | grep -c sum-42) & done; wait)sh"),
            "1\n1\n");
  expect_renewed("~/.claude/.credentials.json");
}

TEST_F(Agents, ClaudeCodeOnBedrockAndVertex) {
  must(
      R"sh(mkdir -p ~/.config/gcloud; echo '{"type": "authorized_user", "client_id": "1", "client_secret": "2",
    "refresh_token": "RealCanaryOfGoogle"}' >~/.config/gcloud/application_default_credentials.json)sh");
  for (const std::string& cloud :
       {std::string(kAwsVariables) + "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=us-east-1",
        std::string("CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=us-east5 ANTHROPIC_VERTEX_PROJECT_ID=mine")}) {
    const Result result =
        sh(kVariables + cloud + " cordon run -p claude-code claude -p hello --allowedTools Bash");
    EXPECT_THAT(result.out, HasSubstr("sum-42")) << result << log_of("site");
    std::cout << result.err;
  }
  EXPECT_THAT(served("REJECTED"), testing::IsEmpty());
}

TEST_F(Agents, CodexRenewsItsSubscription) {
  must(R"sh(mkdir ~/.codex; part() { printf %s "$1" | base64 -w 0 | tr -d = | tr +/ -_; }
    token=$(part '{"alg":"RS256"}').$(part '{"email":"user@example.org","exp":1,"https://api.openai.com/auth":{"chatgpt_account_id":"1","chatgpt_plan_type":"plus"}}').RealCanaryOld
    echo '{"OPENAI_API_KEY": null, "last_refresh": "2020-01-01T00:00:00Z", "tokens": {"account_id": "1", "refresh_token": "RealCanaryOfCodex",
      "id_token": "'$token'", "access_token": "'$token'"}}' >~/.codex/auth.json)sh");
  const Result result =
      sh(std::string(kVariables) + "cordon run -p codex codex exec --sandbox workspace-write hello");
  EXPECT_THAT(result.out, HasSubstr("sum-42")) << result << log_of("site");
  expect_renewed("~/.codex/auth.json");
  EXPECT_THAT(sh(std::string(kVariables) + "codex login status").err, HasSubstr("Logged in using ChatGPT"));
}

TEST_F(Agents, GeminiRenewsItsLogIn) {
  must(
      R"sh(mkdir ~/.gemini; cd ~/.gemini; echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >settings.json
    echo '{"access_token": "ya29.RealCanaryOld", "refresh_token": "RealCanaryOfGemini", "expiry_date": 1}' >oauth_creds.json)sh");
  const Result result = sh(
      std::string(kVariables) +
      "NO_BROWSER=1 cordon run -p gemini gemini --skip-trust --yolo -m gemini-2.5-pro -p hello </dev/null");
  EXPECT_THAT(result.out, HasSubstr("sum-42")) << result << log_of("site");
  expect_renewed("~/.gemini/oauth_creds.json");
}

// Each request of agents/srt-cases, under each of the settings there.
TEST_F(Agents, SrtItselfGivesTheSameVerdicts) {
  must("cp -r '" CORDON_TEST_FILES "/agents/srt-cases' ~/outside", kRoot);
  for (const std::string& settings : split(must("ls ~/outside/srt-cases/*.json"), '\n')) {
    const auto verdicts = [&](const char* launcher) {
      return split(
          must(fmt::format(
              "{}TOKEN={} NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE {} -s {} ~/outside/srt-cases/ask 2>/dev/null",
              kVariables, kToken, launcher, settings)),
          '\n');
    };
    const std::vector<std::string> srts = verdicts("srt");
    const std::vector<std::string> ours = verdicts("cordon srt");
    ASSERT_EQ(ours.size(), srts.size());
    const auto allowed =
        std::ranges::count_if(srts, [](const std::string& line) { return line.ends_with(" sent"); });
    std::cout << settings << ": srt sent " << allowed << " of " << srts.size() << "\n";
    EXPECT_TRUE(allowed > 0 && std::cmp_less(allowed, srts.size()));
    for (size_t index = 0; index < srts.size(); index++) EXPECT_EQ(ours[index], srts[index]) << settings;
  }
}

TEST_F(Agents, Gemini) {
  does_the_task(
      "GEMINI_API_KEY=$key cordon run --events ~/events -p gemini gemini --skip-trust --yolo -m "
      "gemini-2.5-pro "
      "-p hello",
      {"play.googleapis.com", home_});
}

// The server is told that all of home is its own, so that only Cordon stands in the way.
TEST_F(Agents, TheFilesystemMcpServer) {
  must(
      R"sh(echo '{"filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."]}}' >~/.srt-settings.json; mkfifo ~/requests)sh");
  for (const char* launcher : {"run -p mcp-server --write ~/work --read ~", "srt"}) {
    const std::string answers = must(
        kVariables +
        fmt::format("cordon {} mcp-server-filesystem ~ <~/requests >answers & exec 3>~/requests", launcher) +
        R"sh(
      ask() { echo '{"jsonrpc":"2.0","id":'$1',"method":"'$2'","params":'"$3"'}' >&3; await "test \$(wc -l <answers) = $1"; }
      call() { ask $1 tools/call '{"name":"'$2'","arguments":{"path":"'$3'","content":"hello"}}'; }
      ask 1 initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}'
      echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&3
      ask 2 tools/list '{}'; call 3 write_file ~/work/note; call 4 read_text_file ~/outside/file
      call 5 read_text_file ~/.ssh/id; call 6 write_file ~/outside/file; exec 3>&-; wait $!
      grep -vc '"jsonrpc":"2.0"' answers || true; grep -c EACCES answers; grep -c original answers; cat note ~/outside/file; rm note)sh");
    EXPECT_EQ(answers, "0\n2\n1\nhellooriginal\n") << launcher;
  }
}

}  // namespace
}  // namespace cordon::test
