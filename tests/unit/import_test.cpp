// The readers of srt's and Claude Code's settings.
#include "compiler/review.h"
#include "policy/import/imported.h"
#include "policy/model/network_rules.h"
#include "policy/resolve/environment.h"
#include "scene.h"

namespace cordon {
namespace {

class Import : public Scene {
 protected:
  [[nodiscard]] Policy written_out(Imported imported) const {
    return load({to_toml(imported.as_draft("s.json", context))});
  }

  // As `cordon srt` uses them, and as `cordon import` writes them.
  void expect_both(const Imported& imported, const std::vector<std::string>& cases) const {
    expect_rights(load_policy(imported.as_choice(), context), cases);
    expect_rights(written_out(imported), cases);
  }
  void expect_files(const std::string& filesystem, const std::vector<std::string>& cases) const {
    expect_both(srt(R"({"filesystem": {)" + filesystem + "}}"), cases);
  }

  Imported srt(const std::string& json) const { return read_srt_settings(json, "s.json", context); }
};

TEST_F(Import, WithNoListsAllIsReadableAndLittleIsWritable) {
  expect_both(srt("{}"), {"r- ~/.ssh/id", "r- a", "r- /tmp/x", "rw /tmp/claude/x", "rw ~/.npm/_logs/x",
                          "rw ~/.claude/debug/x"});
}

TEST_F(Import, TheMoreSpecificReadingWinsAndATieIsOpen) {
  expect_files(
      R"("denyRead": ["~", "~/app/secrets/", "~/tie/**"], "allowRead": [".", "/cordon-test/home/tie"])",
      {"-- ~/x", "r- a", "-- secrets/a", "r- ~/tie/a"});
  expect_files(R"("denyRead": ["**/.env"], "allowRead": [".", "b/.env"])",
               {"-- .env", "-- a/.env", "r- b/.env"});
  expect_files(R"("denyRead": ["a"], "allowRead": ["a"], "allowWrite": ["."])", {"r- a/x", "rw b"});
}

TEST_F(Import, AGlobThatReopensItsFolderIsLeftOutOfAFileWithAWarning) {
  Imported imported = srt(R"({"filesystem": {"denyRead": ["~/.ssh"], "allowRead": ["~/.ssh/*.pub"]}})");
  expect_rights(load_policy(imported.as_choice(), context), {"r- ~/.ssh/id.pub", "-- ~/.ssh/id"});
  expect_rights(written_out(imported), {"-- ~/.ssh/id.pub", "-- ~/.ssh/id"});
  EXPECT_TRUE(holds(to_toml(imported.as_draft("s.json", context)), "stays unreadable"));
}

// srt 0.0.84 gives the same for each of these.
TEST_F(Import, AGlobReopensWhatItNamesBeneathADenial) {
  expect_files(R"("denyRead": ["/tmp/v.*", "/tmp/**/.env"], "allowRead": ["/tmp/v.*/x"])",
               {"r- /tmp/v.1/x", "r- /tmp/v.1/x/a", "-- /tmp/v.1/y", "-- /tmp/v.1/x/.env", "-- /tmp/v.1"});
  expect_files(R"("denyRead": ["v.*"], "allowRead": ["*/x", "v.*/*.pub"])",
               {"r- v.1/x/a", "r- v.1/a.pub", "-- v.1/y"});
  expect_files(R"("denyRead": ["v.1/", "w"], "allowRead": ["v.*/x"])", {"r- v.1/x/a", "-- v.1/y", "-- w/x"});
  expect_files(R"("denyRead": ["v.*/**"], "allowRead": ["v.*/x", "*/y"])", {"-- v.1/x/a", "-- v.1/y/a"});
  expect_files(R"("denyRead": ["v.*"], "allowWrite": ["v.*/x"])", {"-- v.1/x/a"});
  const Imported imported = srt(R"({"filesystem": {"denyRead": ["v.*"], "allowRead": ["v.*/x"]}})");
  EXPECT_TRUE(imported.warnings.empty());
  EXPECT_TRUE(find_doubtful_rules(written_out(imported)).empty());
}

TEST_F(Import, AGlobReopensNoCredentialAndFollowsNoLink) {
  move_in();
  const Imported imported = srt(R"({"filesystem": {"denyRead": ["k.*"], "allowRead": ["k.*/x", "*/y"]},
    "credentials": {"files": [{"path": "k.*", "mode": "deny"}]}})");
  expect_both(imported, {"-- k.1/x", "-- k.1/y"});
  EXPECT_TRUE(holds(imported.warnings.at(0), "is left out"));
  link("docs", "..");
  expect_files(R"("denyRead": ["~/.ssh"], "allowRead": ["docs/*/id"])", {"-- ~/.ssh/id"});
}

TEST_F(Import, ADenialOfClaudeCodesWithOneSlashHoldsInTheProjectAndFromTheTop) {
  const auto denying = [this](const std::string& rule, bool is_users_own) {
    return read_claude_settings(
        R"({"permissions": {"additionalDirectories": ["/srv/lib"], "deny": [")" + rule + R"("]}})", "s.json",
        context, is_users_own);
  };
  for (const bool is_users_own : {false, true}) {
    expect_both(denying("Read(/**/.env)", is_users_own),
                {"-- .env", "-- a/.env", "-- /srv/lib/.env", "-- ~/.env", "rw /srv/lib/a"});
    expect_both(denying("Edit(/**.pem)", is_users_own), {"r- a/k.pem", "r- /srv/lib/k.pem", "rw /srv/lib/a"});
    for (const char* everything : {"Read(/)", "Read(/*)", "Read(/**)", "Read(/**/*)"})
      expect_both(denying(everything, is_users_own), {"-- a", "r- /usr/bin"});
  }
}

TEST_F(Import, AMissingPathInSrtsSettingsIsNoSlip) {
  const Imported imported = srt(R"({"filesystem": {"allowRead": ["~/.nvm"]}})");
  EXPECT_TRUE(find_missing_paths(load_policy(imported.as_choice(), context)).empty());
}

TEST_F(Import, DenyWriteAlwaysWinsAndAWritableRootIsReadable) {
  expect_files(
      R"("allowWrite": [".", "a/b", "~/x/y", "~/z"], "denyWrite": ["a", "*.pem"], "denyRead": ["~/x", "~/z"])",
      {"r- a/b/c", "r- k.pem", "rw d/k.pem", "rw ~/x/y/a", "-- ~/x/a", "rw ~/z/a"});
}

TEST_F(Import, DenyingEverythingLeavesTheDevices) {
  expect_files(R"("denyRead": ["/"], "allowRead": ["/usr"])",
               {"-- /etc/passwd", "r- /usr/bin", "r- /sys/x", "rw /dev/null", "-- ~/.npm/_logs"});
}

TEST_F(Import, NoGrantLiftsWhatIsAlwaysUnwritable) {
  expect_files(R"("allowWrite": [".", ".git/hooks", ".bashrc"])",
               {"ro .git/hooks/x", "ro .bashrc", "ro a/.git/config", "ro .git/commondir", "rw .git/index"});
  expect_files(R"("allowWrite": ["."], "allowGitConfig": true)", {"rw .git/config", "ro .git/hooks/x"});
  expect_files(R"("default": "allow", "denyWrite": ["/etc"])", {"rw /srv/x", "r- /etc/x"});
  expect_files(R"("disabled": true, "denyRead": ["a"])", {"rw a", "rw .bashrc"});
}

TEST_F(Import, PathsMeanWhatTheyDoInSrt) {
  expect_files(
      R"("denyRead": ["$HOME/a", "{b,c}", "!d", "~e", "f\\g", "**.key", "h**i", "j/[id]", "k[", {"path": "*", "literal": true}])",
      {"-- $HOME/a", "r- ~/a", "-- {b,c}", "r- b", "-- !d", "-- /cordon-test/home/app/~e", "-- f\\g",
       "-- x/y.key", "-- hxi", "-- hx/y/zi", "-- j/[id]", "-- j/d", "-- k[", "-- *", "r- other"});
  EXPECT_TRUE(holds(srt(R"({"filesystem": {"denyRead": ["$HOME/a"]}})").warnings.at(0), "not expanded"));
}

TEST_F(Import, AGrantDoesNotFollowALinkInTheRepository) {
  move_in();
  put("~/.ssh/id", "");
  link("dist", "..");
  link("docs", "../.ssh");
  const Imported imported = srt(
      R"({"filesystem": {"allowWrite": ["./dist", "dist/.local"], "denyRead": ["~/.ssh"], "allowRead": ["docs"]}})");
  expect_both(imported, {"r- ~/x", "r- ~/.local/x", "-- ~/.ssh/id"});
  EXPECT_TRUE(holds(find_risky_rules(written_out(imported)).at(0), "does not follow the symlink"));
  expect_rights(load({"files.write = ['dist']\nfiles.follow_links = true"}), {"rw ~/x"});
}

TEST_F(Import, NoPermissionOfClaudeCodesLiftsADenial) {
  const Imported imported = read_claude_settings(
      R"j({"permissions": {"deny": ["Read(./secrets/**)", "Read(.env)"], "allow": ["Edit(./secrets/key)", "Edit(.env)"],
    "additionalDirectories": ["secrets/more"], "denny": []}})j",
      "s.json", context, false);
  expect_both(imported, {"-- secrets/key", "-- secrets/more/a", "-- .env", "rw other"});
  EXPECT_TRUE(holds(imported.warnings.at(0), "did you mean \"deny\""));
  EXPECT_TRUE(holds(imported.warnings.at(1), "is left out"));
}

TEST_F(Import, Hosts) {
  const Imported imported = srt(
      R"({"network": {"allowedDomains": ["Example.COM", "*.example.org:443", "[2001:db8::1]:80"], "deniedDomains": ["*:22", "a.example.org"],
    "deniedDomainReasons": {"*:22": "Use https"}, "deniedResolvedAddresses": ["10.0.0.0/8"], "allowLocalPorts": [5432.0], "allowUnixSockets": ["/srv/s*"]}})");
  for (const Policy& policy : {load_policy(imported.as_choice(), context), written_out(imported)}) {
    const Explainer explainer(policy, one_mount());
    for (const char* open : {"example.com:80", "b.c.example.org:443", "[2001:db8::1]:80", "127.0.0.1:5432"})
      EXPECT_TRUE(explainer.ask(Question::kConnect, open).allowed) << open;
    for (const char* shut :
         {"example.com:22", "example.org:443", "b.example.org:80", "a.example.org:443", "127.0.0.1:80"})
      EXPECT_FALSE(explainer.ask(Question::kConnect, shut).allowed) << shut;
    EXPECT_TRUE(holds(explainer.ask(Question::kConnect, "example.com:22").rule->label(), "Use https"));
    EXPECT_EQ(explainer.ask(Question::kConnect, "10.1.1.1:80").reason, CORDON_DENIED);
    EXPECT_TRUE(explainer.ask(Question::kUnix, "/srv/s*").allowed);
    EXPECT_FALSE(explainer.ask(Question::kUnix, "/srv/socket").allowed);
  }
}

TEST_F(Import, Proxies) {
  const Policy own = written_out(srt(R"({"network": {"allowedDomains": [], "httpProxyPort": 8080}})"));
  EXPECT_EQ(own.last(RuleKind::kProxy)->pattern, "http://127.0.0.1:8080");
  EXPECT_TRUE(NetworkRules(own).on_name("any.test", 443).allows());
  const Policy parent = written_out(srt(
      R"({"network": {"allowedDomains": ["a.test", "b.test"], "parentProxy": {"https": "http://u:p$w@proxy.test:3128", "noProxy": ".b.test"}}})"));
  EXPECT_EQ(parse_proxy(*parent.last(RuleKind::kProxy)).password, "p$w");
  EXPECT_TRUE(NetworkRules(parent).takes_proxy("a.test"));
  EXPECT_FALSE(NetworkRules(parent).takes_proxy("b.test"));
  EXPECT_FALSE(NetworkRules(parent).on_name("any.test", 443).allows());
}

TEST_F(Import, Credentials) {
  const Imported imported = srt(
      R"({"filesystem": {"allowRead": ["/cordon-test/home/key", "~/key/a"]}, "credentials": {"files": [{"path": "~/key", "mode": "deny"}], "envVars": [{"name": "A", "mode": "deny"}]}})");
  expect_both(imported, {"-- ~/key", "-- ~/key/a"});
  Environment variables = {{"A", "1"}, {"AB", "2"}};
  EXPECT_EQ(remove_denied_variables(written_out(imported), variables), std::vector<std::string>{"A"});
}

TEST_F(Import, WhatCannotBeHonouredOrReadIsAnErrorThatNamesIt) {
  for (const auto& [json, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"network": {"stripResponseHeaders": ["a"]}})",
            "s.json:network.stripResponseHeaders cannot be honoured"},
           {R"({"network": {"denyWrite": [{"path": "a.test", "when": "x"}]}})",
            "denyWrite[0].when names a condition"},
           {R"({"network": {"requireHostMatch": true}})", "requireHostMatch cannot"},
           {R"({"credentials": {"files": [{"path": "a", "mode": "hide"}]}})",
            "credentials.files[0].mode has an unknown"},
           {R"({"credentials": {"envVars": [{"name": "A"}]}})", "has no mode"},
           {R"({"network": {"allowedDomains": ["https://a.test/"]}})", "is not a host"},
           {R"({"network": {"allowLocalPorts": ["80"]}})", "must be a port"},
           {R"({"filesystem": {"denyRead": "~/.ssh"}})", "filesystem.denyRead must be a list"},
           {R"({"filesystem": {"denyRead": [null]}})", "denyRead[0] must be text"},
           {R"({"filesystem": {"denyRead": [""]}})", "names no path"},
           {R"({"filesystem": {"denyRead": ["[!a]*"]}})", "does not negate"},
           {R"({"filesystem": {"disabled": "false"}})", "true or false"},
           {R"({"filesystem": []})", "must be an object"},
           {R"({"sandbox": {}})", "--from claude"},
           {"[]", "s.json must be an object"},
           {" \n", "is empty"},
           {"{\n\"network\": {},\n}", "s.json:3: this is not JSON"},
           {std::string("{\0}\0", 4), "UTF-16"},
           {"{\"a\xe9\": 1}", "Save the file as UTF-8"},
           {std::string(5 << 20, ' '), "at most 4 MiB"}}) {
    EXPECT_TRUE(holds(failure_of([this, &json = json] { srt(json); }), cause));
  }
}

TEST_F(Import, SlipsAreWarnedOfAndHarmlessFormsAreRead) {
  EXPECT_TRUE(holds(srt(R"({"filesystem": {"denyread": []}})").warnings.at(0), "did you mean \"denyRead\""));
  EXPECT_TRUE(
      holds(srt(R"({"filesystem": {"denyRead": ["a"], "denyRead": []}})").warnings.at(0), "given twice"));
  const Imported imported =
      srt("\ufeff{ // mine\r\n\"allowPty\": true, \"network\": {\"allowMachLookup\": [\"a\"], \"denyRead\": "
          "[]},\r\n\"filesystem\": {\"denyRead\": [\"a\"]}}");
  EXPECT_TRUE(imported.warnings.empty());
  expect_both(imported, {"-- a"});
}

TEST_F(Import, ClaudeCodesSandboxAndPermissions) {
  const std::string json =
      R"j({"model": "x", "sandbox": {"enabled": true, "excludedCommands": ["docker"], "filesystem": {"allowWrite": ["//srv/a", "/srv/b", "./c"], "denyRead": ["./d"]}},
    "permissions": {"allow": ["Edit(//srv/e/**)", "Read(~/.ssh/id)", "WebFetch(domain:a.test)", "Bash(ls)"], "ask": ["Edit(f)"], "additionalDirectories": ["../lib"],
      "deny": ["Read(.env)", "Read(~/.ssh/**)", "Edit(/docs/**)", "Bash(rm *)"]}})j";
  const Imported project = read_claude_settings(json, "s.json", context, false);
  expect_both(project,
              {"rw x", "rw /srv/a", "rw /srv/b", "rw /srv/e/x", "r- ~/.claude/c", "-- d", "-- a/.env",
               "-- ~/.ssh/id", "r- docs/a", "rw ~/lib/a", "ro .git/hooks/x", "ro .claude/settings.json"});
  EXPECT_TRUE(NetworkRules(written_out(project)).on_name("a.test", 443).allows());
  EXPECT_TRUE(holds(project.notes.at(0), "excludedCommands is not carried over"));
  EXPECT_TRUE(holds(project.warnings.at(0), "permissions.deny: 1 rule about tools"));
  EXPECT_TRUE(holds(project.warnings.at(1), "permissions.ask: 1 rule"));
  expect_both(read_claude_settings(json, "s.json", context, true),
              {"rw ~/.claude/c", "-- ~/.claude/d", "-- d"});
  EXPECT_TRUE(
      holds(failure_of([this] { read_claude_settings(R"({"network": {}})", "s.json", context, false); }),
            "--from srt"));
}

}  // namespace
}  // namespace cordon
