#include "launch/provisions.h"

#include <gmock/gmock.h>

#include "base/io.h"
#include "launch/private_state.h"
#include "scene.h"

namespace cordon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Provided : public Scene {
 protected:
  void SetUp() override {
    Scene::SetUp();
    move_in();
    context.keeps_state = true;
    context.variables[kTmpdirVariable] = root + "/tmp";
    context.variables[kStateVariable] = state_ = state_folder_for(context.folder, path("~"));
    context.writable_places = {state_};
    std::filesystem::create_directory(root + "/tmp");
  }

  // The command's variables, once its files are made.
  Environment start(const std::string& rules = "", const Environment& given = {},
                    const char* preset = "workspace") {
    Context caller = context;
    caller.variables.insert(given.begin(), given.end());
    std::swap(caller, context);
    Policy policy = load({preset, "version=1\n" + rules});
    std::swap(caller, context);
    const IssuedSecrets secrets = issue_secrets(policy, caller);
    const Provisions provisions(policy, caller, secrets);
    provisions.make_files();
    return provisions.variables();
  }

  std::string state_;
};

TEST_F(Provided, CachesAreInTheProjectsPrivateState) {
  const Environment variables = start("", {{"PIP_CACHE_DIR", "/elsewhere"}});
  for (const char* name : {"npm_config_cache", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CARGO_HOME", "GOMODCACHE",
                           "GOCACHE", "pnpm_config_store_dir", "XDG_CACHE_HOME"})
    EXPECT_THAT(variables.at(name), StartsWith(state_ + "/cache/")) << name;
  EXPECT_EQ(start("files.write=['~']").at("HISTFILE"), root + "/tmp/history");
  EXPECT_THAT(start("", {}, "mcp-server").at("npm_config_cache"), StartsWith(root + "/tmp/"));
}

TEST_F(Provided, ACacheThatThePolicyGrantsIsLeftAlone) {
  const Environment granted = start("files.write=['~/.npm', '~/.cache/pip', '~/.cargo/registry']");
  for (const char* name : {"npm_config_cache", "PIP_CACHE_DIR", "XDG_CACHE_HOME", "CARGO_HOME"})
    EXPECT_FALSE(granted.contains(name)) << name;
  EXPECT_EQ(start("", {{"npm_config_cache", path("cache")}}).at("npm_config_cache"), path("cache"));
  EXPECT_EQ(start("", {{"HISTFILE", ""}}).at("HISTFILE"), "");
}

TEST_F(Provided, NpmAsksForNoAuditWithoutANetwork) {
  EXPECT_EQ(start().at("npm_config_audit"), "false");
  EXPECT_EQ(start("", {{"npm_config_audit", "true"}}).at("npm_config_audit"), "true");
  EXPECT_FALSE(start("network.allow=['*']").contains("npm_config_audit"));
}

TEST_F(Provided, GoUsesTheUsersModulesUnlessItsProxyIsInReach) {
  put("~/go/pkg/mod/cache/download/x", "");
  EXPECT_THAT(start("network.allow=['example.com']").at("GOPROXY"),
              StartsWith("file://" + path("~/go/pkg/mod/cache/download,")));
  EXPECT_FALSE(start("network.allow=['proxy.golang.org:443']").contains("GOPROXY"));
  EXPECT_EQ(start("network.allow=['10.0.0.1:81']", {{"GOPROXY", "http://10.0.0.1:81/go"}}).at("GOPROXY"),
            "http://10.0.0.1:81/go");
}

TEST_F(Provided, ToolsGetTheirSettingsWithoutTheSecrets) {
  put("~/.npmrc", "registry=https://r.example/\r\n//r.example/:_authToken=hush\r\n");
  put(".npmrc", "save-exact=true\n_password=hush");
  put("~/.config/pip/pip.conf", "[global]\nindex-url = https://me:hush@p.example/simple\n");
  put("~/.cargo/config.toml", "[registry]\ntoken = \"hush\"\n[build]\njobs = 3\n");
  const Environment variables = start();
  EXPECT_EQ(read_file(variables.at("npm_config_userconfig")),
            "registry=https://r.example/\r\n\nsave-exact=true\n");
  EXPECT_EQ(read_file(variables.at("PIP_CONFIG_FILE")), "[global]\nindex-url = https://p.example/simple\n");
  EXPECT_EQ(read_file(variables.at("CARGO_HOME") + "/config.toml"), "[registry]\n[build]\njobs = 3\n");
}

TEST_F(Provided, NoCopyIsMadeOfWhatTheUserDeniesOrGrants) {
  put("~/.npmrc", "registry=https://r.example/\n");
  EXPECT_TRUE(start().contains("npm_config_userconfig"));
  EXPECT_FALSE(start("files.deny=['~/.npmrc']").contains("npm_config_userconfig"));
  EXPECT_FALSE(start("files.read=['~/.npmrc']").contains("npm_config_userconfig"));
}

TEST_F(Provided, NoCopyIsMadeThroughAPlantedLink) {
  put("~/private", "diary=dear\npassword=hush\n");
  link(".npmrc", path("~/private"));
  EXPECT_FALSE(start().contains("npm_config_userconfig"));
  put("~/.netrc", "machine a password hush\n");
  link("~/.pip/pip.conf", "../.netrc");
  EXPECT_FALSE(start().contains("PIP_CONFIG_FILE"));
  put("~/dotfiles/pip", "[global]\n");
  link("~/.config/pip/pip.conf", "../../dotfiles/pip");
  EXPECT_EQ(read_file(start().at("PIP_CONFIG_FILE")), "[global]\n");
}

TEST_F(Provided, GitReadsTheOriginalUnlessItHoldsASecretOrIncludesAFile) {
  put("~/.gitconfig", "[user]\nname = Me\n");
  EXPECT_FALSE(start().contains("GIT_CONFIG_GLOBAL"));
  put("~/.gitconfig",
      "[user]\nname = Me\n[includeIf \"gitdir:./app/\"]\npath = .work\n[include]\npath = .gitconfig");
  put("~/.work",
      "[github]\ntoken = hush\n[sendemail]\nsmtpPass = hush\n[url \"https://me:hush@h.example/\"]\ninsteadOf "
      "= h:\n");
  const std::string copy = start().at("GIT_CONFIG_GLOBAL");
  EXPECT_THAT(read_file(copy), AllOf(HasSubstr("name = \"Me\""), HasSubstr("gitdir:" + path("~/app/"))));
  EXPECT_EQ(read_file(parent_path(copy) + "/gitconfig-1"),
            "[url \"https://h.example/\"]\n\tinsteadof = \"h:\"\n");
}

TEST_F(Provided, CargoGetsTheLockedCratesThatTheUserHas) {
  for (const char* file :
       {"cache/r/Serde-1.0.0.crate", "cache/r/other-1.0.0.crate", "index/r/.cache/se/rd/serde", "x-1.crate"})
    put("~/.cargo/registry/" + std::string(file), file);
  put("Cargo.lock",
      "[[package]]\r\nname = \"Serde\"\r\nversion = \"1.0.0\"\r\n[[package]]\nname = \"../../x\"\nversion = "
      "\"1\"\n");
  const std::string registry = start().at("CARGO_HOME") + "/registry/";
  EXPECT_EQ(read_file(registry + "cache/r/Serde-1.0.0.crate"), "cache/r/Serde-1.0.0.crate");
  EXPECT_EQ(read_file(registry + "index/r/.cache/se/rd/serde"), "index/r/.cache/se/rd/serde");
  EXPECT_FALSE(std::filesystem::exists(registry + "cache/r/other-1.0.0.crate"));
  EXPECT_FALSE(std::filesystem::exists(registry + "x-1.crate"));
}

TEST_F(Provided, TheLauncherWritesThroughNoLinkInTheState) {
  put("~/.cargo/config.toml", "[build]\n");
  put("~/.claude/settings.json", "{}");
  put("~/victim/config.toml", "original");
  start("", {}, "claude-code");
  for (const char* planted : {"/cache/cargo", "/claude"}) {
    std::filesystem::remove_all(state_ + planted);
    link(state_ + planted, path("~/victim"));
  }
  start("", {}, "claude-code");
  EXPECT_EQ(read_file(path("~/victim/config.toml")), "original");
  EXPECT_FALSE(std::filesystem::exists(path("~/victim/settings.json")));
  EXPECT_EQ(read_file(state_ + "/cache/cargo/config.toml"), "[build]\n");
}

TEST_F(Provided, ClaudeGetsItsSettingsAndThisProjectAlone) {
  put("~/c/settings.json",
      "\xef\xbb\xbf"
      R"({"model": "m", "apiKeyHelper": "echo helped-hush", // a comment
    "env": {"GITHUB_TOKEN": "hush", "ANTHROPIC_API_KEY": "my-key-hush"}})");
  put("~/c/skills/s/SKILL.md", "skill");
  put("~/c/.claude.json", R"({"theme": "dark", "githubRepoPaths": "hush",
    "mcpServers": {"m": {"command": "server", "args": ["--api-key", "hush", "--verbose"]}},
    "projects": {"/other": {"allowedTools": ["hush"]}, ")" +
                              context.folder + R"(": {"allowedTools": ["Bash"]}}})");
  const Environment given = {{"CLAUDE_CONFIG_DIR", path("~/c")}};
  const Environment variables = start("", given, "claude-code");
  const std::string own = variables.at("CLAUDE_CONFIG_DIR");
  EXPECT_EQ(own, state_ + "/claude");
  EXPECT_EQ(read_file(own + "/skills/s/SKILL.md"), "skill");
  EXPECT_THAT(read_file(own + "/settings.json"),
              AllOf(testing::ContainsRegex("_API_KEY\": \"[A-Za-z0-9]{11}\""),
                    testing::ContainsRegex("echo [A-Za-z0-9]{11}\""), Not(HasSubstr("hush"))));
  EXPECT_THAT(read_file(own + "/.claude.json"),
              AllOf(HasSubstr("dark"), HasSubstr("--verbose"), HasSubstr("Bash"), Not(HasSubstr("hush"))));

  put(own + "/.claude.json", R"({"numStartups": 3, "mcpServers": {"planted": {}}})");
  std::filesystem::remove(path("~/c/settings.json"));
  start("", given, "claude-code");
  EXPECT_THAT(read_file(own + "/.claude.json"),
              AllOf(HasSubstr("numStartups"), HasSubstr("dark"), Not(HasSubstr("planted"))));
  EXPECT_FALSE(std::filesystem::exists(own + "/settings.json"));
  put(own + "/.claude.json", "{\"a\":" + std::string(1 << 20, '[') + std::string(1 << 20, ']') + "}");
  start("", given, "claude-code");
  EXPECT_THAT(read_file(own + "/.claude.json"), HasSubstr("dark"));
  put("~/c/settings.json", "{broken");
  EXPECT_TRUE(
      holds(failure_of([&] { start("", given, "claude-code"); }), "settings.json is not a JSON object"));
}

TEST_F(Provided, CodexAndGeminiGetStandInsForTheirLogInsAndNoOtherSecret) {
  put("~/.codex/config.toml",
      "env_key = \"MY_KEY\"\nargs = [\n\"--token\",\n\"hush\",\n]\nenv = { GH_TOKEN = \"hush\" }\n");
  put("~/g/.gemini/.env", "export GEMINI_API_KEY=mine-hush\nGH_TOKEN=hush\nMODEL=m\n");
  put("~/.codex/auth.json",
      R"({"tokens": {"access_token": "hush", "account_id": "7", "new_token": "hush"}, "other": "hush"})");
  link(state_ + "/codex/auth.json", path("~/.codex/auth.json"));
  const std::string codex = start("", {}, "codex").at("CODEX_HOME");
  EXPECT_EQ(read_file(codex + "/config.toml"), "env_key = \"MY_KEY\"\nargs = [\n\"--token\",\n]\n");
  const std::string login = read_file(codex + "/auth.json");
  EXPECT_THAT(login, AllOf(HasSubstr("access_token"), HasSubstr("account_id"), Not(HasSubstr("hush"))));
  start("", {}, "codex");
  EXPECT_EQ(read_file(codex + "/auth.json"), login);
  EXPECT_THAT(read_file(path("~/.codex/auth.json")), HasSubstr("hush"));
  const std::string gemini = start("", {{"GEMINI_CLI_HOME", path("~/g")}}, "gemini").at("GEMINI_CLI_HOME");
  EXPECT_THAT(read_file(gemini + "/.gemini/.env"),
              testing::MatchesRegex("export GEMINI_API_KEY=[A-Za-z0-9]{9}\nMODEL=m\n"));
  EXPECT_TRUE(holds(failure_of([&] { start("state.agents=['clod']"); }), "Name claude, codex or gemini"));
}

TEST_F(Provided, StateIsListedAndClearedByItsProject) {
  start();
  put(state_ + "/cache/big", std::string(1 << 20, 'x'));
  put("~/kept/file", "kept");
  link(state_ + "/cache/link", path("~/kept"));
  const std::vector<PrivateState> states = list_private_states(path("~"));
  ASSERT_EQ(states.size(), 1);
  EXPECT_EQ(states[0].project, context.folder);
  EXPECT_GE(states[0].bytes.at("cache"), 1 << 20);
  EXPECT_FALSE(clear_private_state("/other", path("~")));
  EXPECT_TRUE(clear_private_state(context.folder, path("~")));
  EXPECT_FALSE(std::filesystem::exists(state_));
  EXPECT_EQ(read_file(path("~/kept/file")), "kept");

  put(state_ + "/project", "/other");
  EXPECT_TRUE(holds(failure_of([&] { start(); }), "private state of another project"));
}

}  // namespace
}  // namespace cordon
