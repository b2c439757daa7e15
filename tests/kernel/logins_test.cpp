// Agents' own log-ins, with curl in the agent's place. The suite Agents has the real programs.
#include <fmt/core.h>

#include <fstream>

#include "sites.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

class Logins : public Sites {
 protected:
  void SetUp() override {
    Sites::SetUp();
    must(fmt::format(
        R"sh(mkdir ~/.claude; echo '{{"claudeAiOauth": {{"accessToken": "sk-ant-oat01-RealCanaryExpired", "expiresAt": 1,
      "refreshToken": "RealCanary{}", "scopes": ["a", "b"]}}, "mcpOAuth": {{"x": {{"accessToken": "RealCanaryOfMcp"}}}}}}' >~/.claude/.credentials.json)sh",
        testing::UnitTest::GetInstance()->current_test_info()->name()));
    std::ofstream(home_ + "/outside/helpers", std::ios::app) << R"sh(
      field() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p" "${2:-$CLAUDE_CONFIG_DIR/.credentials.json}"; }
      me() { status -H "Authorization: Bearer $(field accessToken)" https://${1:-api.anthropic.com}/me; }
      refresh() { get --json '{"grant_type": "refresh_token", "client_id": "1", "scope": "a", "refresh_token": "'$(field refreshToken)'"}' \
        https://platform.claude.com/v1/oauth/token; }
    )sh";
  }

  [[nodiscard]] std::string outside(const std::string& script) const {
    return must(
        ". ~/outside/helpers; export CURL_CA_BUNDLE=/opt/cordon/ca.crt CLAUDE_CONFIG_DIR=~/.claude; " +
        script);
  }
};

TEST_F(Logins, ARefreshInsideLeavesTheUserLoggedInOutside) {
  const Result result = visit(
      "-p claude-code",
      "me; refresh >answer; me; me mcp-proxy.anthropic.com; cat answer $CLAUDE_CONFIG_DIR/.credentials.json");
  EXPECT_THAT(result.out,
              AllOf(StartsWith("401 200 200 {"), HasSubstr(R"("scope":"a b")"), Not(HasSubstr(kCanary))))
      << result;
  EXPECT_THAT(outside("me; refresh; grep -c OfMcp ~/.claude/.credentials.json; stat -c %a "
                      "~/.claude/.credentials.json; ls -A ~/.claude"),
              testing::MatchesRegex("200 .*access_token.*1\n600\n.credentials.json\n"));
}

TEST_F(Logins, TwoSandboxesAtOnceSpendTheRefreshTokenOnce) {
  EXPECT_EQ(must(R"sh(export SSL_CERT_FILE=/opt/cordon/ca.crt; mkdir ../second
    for folder in . . ../second; do (cd $folder; cordon run -p claude-code --write /tmp/both sh -c '. ~/outside/helpers; mkdir -p /tmp/both; touch /tmp/both/$$
      until test $(ls /tmp/both | wc -l) = 3; do sleep 0.1; done; refresh >/dev/null; me') & done; wait; rm -r /tmp/both)sh"),
            "200 200 200 ");
  EXPECT_THAT(served("REFRESHED"), SizeIs(1));
  EXPECT_THAT(served("REJECTED"), IsEmpty());
  EXPECT_EQ(outside("me"), "200 ");
}

TEST_F(Logins, ARefreshThatHasBegunIsSavedThoughTheCommandEnds) {
  must("(await 'grep -q oauth/token /srv/site.log'; touch ~/work/sent) >/dev/null 2>&1 &", kRoot);
  EXPECT_EQ(visit("-p claude-code", "refresh & until test -e sent; do sleep 0.05; done").status, 0);
  EXPECT_EQ(outside("me"), "200 ");
}

TEST_F(Logins, ARunFollowsWhatHappensOutside) {
  must(
      "(await 'test -e ~/work/used'; rm ~/.claude/.credentials.json; sleep 1; touch ~/work/gone) >/dev/null "
      "2>&1 &");
  EXPECT_THAT(visit("-p claude-code",
                    "refresh >/dev/null; me; touch used; until test -e gone; do sleep 0.1; done; me; refresh")
                  .out,
              AllOf(StartsWith("200 502 "), HasSubstr("logged out outside")));
}

TEST_F(Logins, NoOtherAccountAndNoNewKeyCanBeHad) {
  const std::string before = must("cat ~/.claude/.credentials.json");
  const Result result =
      visit("-p claude-code",
            R"sh(status -H 'x-api-key: sk-ant-api03-stranger' -d {} https://api.anthropic.com/v1/files
    status -d 'grant_type=authorization_code&code=theirs' https://platform.claude.com/v1/oauth/token
    status -H "Authorization: Bearer $(field accessToken)" -d {} https://api.anthropic.com/api/oauth/claude_cli/create_api_key
    cat ~/.claude/.credentials.json; echo {} >~/.claude/.credentials.json; echo {} >$CLAUDE_CONFIG_DIR/.credentials.json)sh");
  EXPECT_THAT(result.out, AllOf(StartsWith("403 403 403 "), Not(HasSubstr(kCanary))));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_EQ(must("cat ~/.claude/.credentials.json"), before);
}

TEST_F(Logins, KeysInVariablesAndSettingsAreStandIns) {
  must(R"sh(key=RealCanaryKey0123456789; mkdir ~/.codex ~/.gemini
    echo '{"primaryApiKey": "sk-ant-api03-a'$key'", "customApiKeyResponses": {"approved": ["lCanaryKey0123456789"]}}' >~/.claude.json
    echo '{"env": {"ANTHROPIC_AUTH_TOKEN": "b'$key'"}, "apiKeyHelper": "echo c'$key'"}' >~/.claude/settings.json
    echo '{"OPENAI_API_KEY": "sk-d'$key'"}' >~/.codex/auth.json; printf 'export GEMINI_API_KEY="e%s"\r\n' $key >~/.gemini/.env)sh");
  const Result result = visit("-p claude-code -p codex -p gemini",
                              R"sh(with() { status -H "x-api-key: $2" https://$1/me; }; cd $CLAUDE_CONFIG_DIR
    for key in $ANTHROPIC_API_KEY $(field primaryApiKey .claude.json) $(field ANTHROPIC_AUTH_TOKEN settings.json) $($(field apiKeyHelper settings.json)); do
      with api.anthropic.com $key; done
    with api.openai.com $(field OPENAI_API_KEY $CODEX_HOME/auth.json); with api.openai.com $ANTHROPIC_API_KEY
    with generativelanguage.googleapis.com $(cut -d '"' -f 2 $GEMINI_CLI_HOME/.gemini/.env); env; grep -rs CanaryKey $CORDON_STATE/*/)sh",
                              "ANTHROPIC_API_KEY=sk-ant-api03-RealCanaryKey0123456789");
  EXPECT_THAT(result.out, AllOf(StartsWith("200 200 200 200 200 403 200 "), Not(HasSubstr("CanaryKey"))))
      << result;
  EXPECT_EQ(sh("grep -rs CanaryKey ~/.local").out, "");
  EXPECT_EQ(
      visit(
          "-p claude-code --keep-env ANTHROPIC_API_KEY",
          "status -H \"x-api-key: $ANTHROPIC_API_KEY\" https://api.anthropic.com/me; echo $ANTHROPIC_API_KEY",
          "ANTHROPIC_API_KEY=RealCanaryKey0123456789")
          .out,
      "200 RealCanaryKey0123456789\n");
}

TEST_F(Logins, VertexWorksWithAUsersLogInOrAServiceAccount) {
  must(R"sh(openssl genrsa -out /srv/account.secret 2048; chmod 644 /srv/account.secret)sh", kRoot);
  must(
      R"sh(mkdir -p ~/.config/gcloud; echo '{"type": "authorized_user", "client_id": "1", "client_secret": "RealCanaryClient",
      "refresh_token": "RealCanaryOfGoogle"}' >~/.config/gcloud/application_default_credentials.json
    echo '{"type": "service_account", "client_email": "a@example.org", "private_key": "'"$(awk '{ printf "%s\\\\n", $0 }' /srv/account.secret)"'"}' >~/outside/account)sh");
  for (const std::string given : {"", "GOOGLE_APPLICATION_CREDENTIALS=~/outside/account"}) {
    const Result result = visit("-p claude-code", R"sh(file=$GOOGLE_APPLICATION_CREDENTIALS
      get -d "grant_type=refresh_token&client_id=x&refresh_token=$(field refresh_token $file)" https://oauth2.googleapis.com/token >answer
      for project in mine theirs; do status -H "Authorization: Bearer $(field access_token answer)" -d {} \
        https://us-east5-aiplatform.googleapis.com/v1/projects/$project/locations/us-east5/publishers/anthropic/models/m:rawPredict; done
      cat answer $file)sh" + std::string(given.empty() ? "" : " ~/outside/account"),
                                "CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=mine " + given);
    EXPECT_THAT(result.out, AllOf(StartsWith("200 403 "), Not(testing::ContainsRegex("RealCanary|PRIVATE"))))
        << result;
  }
}

TEST_F(Logins, BedrockWorksWithAProfile) {
  must(
      R"sh(mkdir ~/.aws; printf '[default]\naws_access_key_id = x\n[work]\naws_access_key_id = AKIAREALCANARY012345
aws_secret_access_key = RealCanary/aws+secret0123456789abcdefghi\n' >~/.aws/credentials)sh");
  const Result result =
      visit("-p claude-code",
            R"sh(status --aws-sigv4 aws:amz:us-east-1:bedrock -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
    -d {} https://bedrock-runtime.us-east-1.amazonaws.com/model/m/invoke; env)sh",
            "CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=work");
  EXPECT_THAT(result.out, AllOf(StartsWith("200 "), Not(testing::ContainsRegex("RealCanary|REALCANARY"))))
      << result;
}

}  // namespace
}  // namespace cordon::test
