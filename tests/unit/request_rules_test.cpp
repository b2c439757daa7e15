// [http], [[secrets]], and what srt's settings make of them.
#include <fmt/core.h>

#include "authoring/toml_edit.h"
#include "compiler/review.h"
#include "policy/import/imported.h"
#include "policy/load/admin_policy.h"
#include "policy/load/secret_entry.h"
#include "policy/model/request_rules.h"
#include "protocol/proxy_logins.h"
#include "scene.h"

namespace cordon {
namespace {

class HttpRules : public Scene {
 protected:
  // Each case is + or -, and then a method and a URL.
  static void expect_verdicts(const Policy& policy, const std::vector<std::string>& cases) {
    const Explainer why(policy, one_mount());
    for (const std::string& each : cases)
      EXPECT_EQ(why.ask(Question::kRequest, each.substr(1)).allowed, each[0] == '+') << each;
  }

  void expect_of_srt(const std::string& network, const std::vector<std::string>& cases) const {
    Imported imported = read_srt_settings(R"({"network": {)" + network + "}}", "s.json", context);
    expect_verdicts(load_policy(imported.as_choice(), context), cases);
    expect_verdicts(load({to_toml(imported.as_draft("s.json", context))}), cases);
  }

  [[nodiscard]] std::string failure(const std::string& text) const {
    return failure_of([&] { static_cast<void>(load({text})); });
  }
};

TEST_F(HttpRules, AGrantMatchesWholePathsExactly) {
  expect_verdicts(
      load({"http.allow = ['GET,HEAD a.test/docs/**', 'POST a.test/v?/*/pulls', '* b.test:8443/@s%2F*']"}),
      {"+GET a.test/docs", "+HEAD https://A.test./docs/a/b?x=/..", "-GET a.test/docsx", "-GET a.test/Docs/a",
       "-GET http://a.test/docs", "-GET a.test:8443/docs", "-PUT a.test/docs", "+POST a.test/v1/x/pulls/",
       "-POST a.test/v1/x/pulls/1", "-POST a.test/v1/x%2Fy/pulls", "-POST a.test/v1%2Fx/pulls",
       "+GET a.test/d%6Fcs/a%2Fb", "+PUT b.test:8443/@s%2fp", "-PUT b.test:8443/@s/p", "-GET c.test/docs"});
}

TEST_F(HttpRules, GrantsAddUpAndDenialsBeatThem) {
  expect_verdicts(
      load({"network.allow = ['*.a.test']\nhttp.allow = ['GET x.a.test/docs']\n"
            "http.deny = ['WRITE *-up.a.test/** unless=*.a.test/mine/**', 'GET x.a.test/secret']",
            "http.allow = ['GET x.a.test/secret']"}),
      {"+POST x.a.test/any", "-GET x.a.test/secret", "-GET http://x.a.test/SECRET;a",
       "+GET x.a.test/secret/a", "-POST files-up.a.test/a", "+GET files-up.a.test/a",
       "+POST files-up.a.test/mine/a", "-POST files-up.a.test/Mine/a", "-POST files-up.a.test/mine/../a"});
  expect_verdicts(load({"network.deny = ['a.test']\nhttp.allow = ['GET a.test/**']"}), {"-GET a.test/"});
}

TEST_F(HttpRules, OnlyAGrantThatSpellsThePathOutLiftsAQuestion) {
  expect_verdicts(load({"http.ask = ['WRITE a.test/**']\nhttp.allow = ['* a.test/**', 'PUT a.test/one']"}),
                  {"+GET a.test/two", "-PUT a.test/two", "+PUT a.test/one", "-POST a.test/one"});
}

TEST_F(HttpRules, TheStartOfAPushIsJudgedAsThePush) {
  expect_verdicts(load({"github-read"}),
                  {"+GET github.com/a/b.git/info/refs?service=git-upload-pack",
                   "-GET github.com/a/b.git/info/refs?service=git-receive-pack",
                   "+POST github.com/a/b/git-upload-pack", "-POST github.com/a/b/git-receive-pack"});
}

TEST_F(HttpRules, ASlipIsNamed) {
  for (const auto& [rule, cause] :
       std::vector<std::pair<std::string, std::string>>{{"a.test/**", "needs methods"},
                                                        {"get a.test/**", "capitals"},
                                                        {"GET, HEAD a.test/**", "no space"},
                                                        {"GET a.test", "/**"},
                                                        {"GET https://a.test/x", "no scheme"},
                                                        {"GET a.test/x?y=1", "query"},
                                                        {"GET a.test/a b", "%20"},
                                                        {"GET 10.0.0.1/x", "named in full"},
                                                        {"GET localhost:80/x", "named in full"},
                                                        {"GET a.test:0/x", "port"},
                                                        {"GET a.test/a**", "whole name"},
                                                        {"GET a.test/a/../b", ".."},
                                                        {"GET x*.a.test/", "wildcard"},
                                                        {"POST a.test/ graphql=mutation", "graphql=query"}})
    EXPECT_TRUE(holds(failure(fmt::format("http.allow = ['{}']", rule)), cause));
  EXPECT_TRUE(holds(failure("http.deny = ['* a.test/${UNSET}']"), "deny nothing"));
  EXPECT_TRUE(
      holds(find_doubtful_rules(load({"network.allow = ['a.test']\nhttp.allow = ['GET a.test/']"})).at(0),
            "limits nothing"));
  EXPECT_TRUE(holds(find_doubtful_rules(load({"[[secrets]]\nenv = 'A'\nhosts = ['a.test']"})).at(0),
                    "grants nothing"));
}

TEST_F(HttpRules, ASlipInASecretIsNamedWithoutItsValue) {
  for (const auto& [entry, cause] : std::vector<std::pair<std::string, std::string>>{
           {"env = 'A'", "needs the hosts"},
           {"hosts = ['a.test']", "env or file"},
           {"env = 'A'\nhosts = 'a.test'", "list"},
           {"env = 'A'\nhosts = ['*']", "named in full"},
           {"env = 'A'\nhosts = ['https://a.test']", "no scheme"},
           {"env = 'A'\nhosts = ['a.test']\nfrom = 'hush'", "from = {"},
           {"env = 'A'\nhosts = ['a.test']\nvalue = 'hush'", "never goes in a policy"},
           {"env = 'A=hush'\nhosts = ['a.test']", "not its value"}}) {
    const std::string message = failure("[[secrets]]\n" + entry);
    EXPECT_TRUE(holds(message, cause) && holds(message, "1.toml:1: ") && !holds(message, "hush")) << message;
  }
  EXPECT_TRUE(holds(failure("[secrets]\nenv = 'A'"), "[[secrets]]"));
}

TEST_F(HttpRules, ASecretReadsTheSameHoweverItIsWrittenAndItsCommandStaysWithTheLauncher) {
  const std::string command = R"(["sh", "-c", "echo 'hush' \"é\"\n"])";
  const Policy inline_form =
      load({"secrets = [{ env = 'A', hosts = ['a.test'], from = [{ command = " + command + " }] }]"});
  const Policy sections = load(
      {"\ufeff[[secrets]]\r\nenv = 'A'\r\nhosts = ['a.test']\r\n[secrets.from]\r\ncommand = " + command});
  const Rule& rule = *sections.last(RuleKind::kCredential);
  EXPECT_EQ(rule.pattern, inline_form.last(RuleKind::kCredential)->pattern);
  EXPECT_EQ(SecretEntry::parse(rule.pattern).from.at(0).command.at(2), "echo 'hush' \"é\"\n");
  EXPECT_EQ(rule.text, "A@a.test");
  EXPECT_FALSE(holds(RulesToSend(sections.rules).rules.bytes(), "hush"));
}

TEST_F(HttpRules, ASecretIsSavedOnce) {
  const Rule flag{RuleKind::kCredential, "A@a.test,b.test"};
  const std::string saved = with_rule("[files]\nread = ['/opt']", "p.toml", flag);
  EXPECT_EQ(with_rule(saved, "p.toml", flag), saved);
  EXPECT_EQ(load({with_rule(saved, "p.toml", {RuleKind::kHttpAllow, "GET a.test/"})})
                .last(RuleKind::kCredential)
                ->text,
            flag.text);
}

TEST_F(HttpRules, OnlyAGuardrailsDenialIsAnAdministratorsRule) {
  const auto read_as = [this](cordon_kind kind, const std::string& text) {
    put(root + "/a.toml", text);
    return failure_of([&] { read_admin_policy(kind, {root + "/a.toml"}); });
  };
  EXPECT_EQ(read_as(CORDON_GUARDRAIL, "http.deny = ['DELETE a.test/**']"), "");
  EXPECT_TRUE(holds(read_as(CORDON_ATTACHMENT, "http.deny = ['DELETE a.test/**']"), "cannot enforce"));
  EXPECT_TRUE(holds(read_as(CORDON_GUARDRAIL, "http.allow = ['GET a.test/**']"), "cannot enforce"));
  EXPECT_TRUE(
      holds(read_as(CORDON_GUARDRAIL, "[[secrets]]\nenv = 'A'\nhosts = ['a.test']"), "only the launcher"));
}

TEST_F(HttpRules, SrtsListsKeepTheirMeaning) {
  expect_of_srt(R"("allowRead": ["a.test/docs", "a.test/v*/x"], "allowWrite": ["b.test", "a.test/up/**"],
                   "denyWrite": ["b.test/admin", {"path": "b.test/**/push", "unless": ["b.test/mine"]}],
                   "askRead": ["b.test/*/private"])",
                {"+GET a.test/Docs/a", "+GET http://a.test/docs", "-POST a.test/docs", "+GET a.test/v1/x",
                 "-GET a.test/v1/x/y", "+PUT a.test/up/a", "-GET a.test/other", "+GET b.test/admin",
                 "-PUT b.test/admin.json", "+PUT b.test/administer", "-POST b.test/x/y/push",
                 "+POST b.test/mine/push", "-GET b.test/x/y/private/z", "+GET b.test/private"});
  expect_of_srt(R"("allowedDomains": ["*.test"], "allowRead": ["a.test/docs"])",
                {"+GET a.test/docs", "-GET a.test/other", "-PUT a.test/docs", "+PUT b.test/other"});
}

TEST_F(HttpRules, SrtsAwsKeysGoWhereTheirIdDoesAndTakeNoDeniedToken) {
  Imported imported =
      read_srt_settings(R"({"network": {"allowedDomains": ["a.test", "b.test"], "tlsTerminate": {}},
    "credentials": {"envVars": [{"name": "AWS_ACCESS_KEY_ID", "mode": "mask", "injectHosts": ["a.test"]},
      {"name": "AWS_SECRET_ACCESS_KEY", "mode": "mask"}, {"name": "AWS_SESSION_TOKEN", "mode": "deny"}]}})",
                        "s.json", context);
  const Policy policy = load({to_toml(imported.as_draft("s.json", context))});
  const SecretEntry secret =
      SecretEntry::parse(std::ranges::find(policy.rules, RuleKind::kCredential, &Rule::kind)->pattern);
  EXPECT_EQ(secret.hosts, std::vector<std::string>{"a.test:*"});
  EXPECT_EQ(secret.aws_session_token, "");
}

TEST_F(HttpRules, ATokenIsNotTakenForAVariablesName) {
  EXPECT_THROW(SecretEntry::parse("ghp_Real0123456789abcdefghijklmnopqrstuv@a.test"), Error);
  EXPECT_EQ(SecretEntry::parse("GH_TOKEN@a.test").variable, "GH_TOKEN");
}

TEST_F(HttpRules, ARequestHasFewReadingsHoweverManyMethodsItNames) {
  EXPECT_EQ(readings_of_request({"GET", "a.test"}, "", std::vector<std::string>(1000, "A,B")).size(),
            kMostReadings + 1);
}

TEST_F(HttpRules, SrtsMaskedCredentialsAreSecrets) {
  Imported imported =
      read_srt_settings(R"({"network": {"allowedDomains": ["a.test", "b.test:443"], "tlsTerminate": {}},
    "credentials": {"envVars": [{"name": "A", "mode": "mask"}, {"name": "B", "mode": "mask", "injectHosts": []},
                                {"name": "AWS_ACCESS_KEY_ID", "mode": "mask"}, {"name": "AWS_SECRET_ACCESS_KEY", "mode": "mask"}],
                    "files": [{"path": "~/.netrc", "mode": "mask", "extract": "password (\\S+)\\b", "injectHosts": ["a.test"]}]}})",
                        "s.json", context);
  const Policy policy = load({to_toml(imported.as_draft("s.json", context))});
  std::vector<std::string> secrets;
  for (const Rule& rule : policy.rules) {
    if (rule.kind == RuleKind::kCredential) secrets.push_back(rule.text);
  }
  EXPECT_EQ(secrets, (std::vector<std::string>{path("~/.netrc") + "@a.test:*", "A@a.test:*,b.test:443",
                                               "AWS_SECRET_ACCESS_KEY@a.test:*,b.test:443"}));
  expect_rights(policy, {"-- ~/.netrc"});
  EXPECT_FALSE(Explainer(policy, one_mount()).ask(Question::kVariable, "B").allowed);
}

}  // namespace
}  // namespace cordon
