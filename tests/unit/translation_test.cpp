// Policies that come from mxc, from OpenShell, or from a program as JSON.
#include "policy/import/translation.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "authoring/schemas.h"
#include "policy/import/json_policy.h"
#include "policy/resolve/environment.h"
#include "scene.h"

namespace cordon {
namespace {

class Translated : public Scene {
 protected:
  [[nodiscard]] Policy mxc(const std::string& members) const {
    return load({translate_mxc("{" + members + "}", "c.json").text()});
  }
  [[nodiscard]] Policy openshell(const std::string& text, bool for_any_program = false) const {
    return load({translate_openshell("version: 1\n" + text, "p.yaml", for_any_program).text()});
  }
  [[nodiscard]] Policy endpoints(const std::string& list) const {
    return openshell("network_policies: {a: {binaries: [{path: /**}], endpoints: [" + list + "]}}");
  }

  // Each case is + or -, a space, and an endpoint or a request.
  static void expect_reach(const Policy& policy, const std::vector<std::string>& cases) {
    const Explainer explainer(policy, one_mount());
    for (const std::string& each : cases) {
      const std::string target = each.substr(2);
      const Question question =
          target.find(' ') != std::string::npos ? Question::kRequest : Question::kConnect;
      EXPECT_EQ(explainer.ask(question, target).allowed, each[0] == '+') << each;
    }
  }
};

TEST_F(Translated, MxcShowsOnlyItsSystemAndWhatIsListed) {
  const Policy plain = mxc(R"("version": "0.8.0-alpha", "network": null)");
  expect_rights(plain, {"r- /usr/bin/x", "r- /etc/passwd", "rw /dev/null", "-- /usr/local/x", "-- /sys/x",
                        "-- /tmp/x", "-- a", "-- ~/x"});
  expect_reach(plain, {"- 192.0.2.1:443", "- example.com:443"});
  expect_rights(mxc(R"("filesystem": {"readwritePaths": ["/w", "/r/w", "/w/d/again", "/[x]"],
                        "readonlyPaths": ["/r", "/w/r/"], "deniedPaths": ["/w/d", "/usr"]})"),
                {"rw /w/a", "r- /w/r/a", "r- /r/a", "rw /r/w/a", "-- /w/d/a", "-- /w/d/again/a",
                 "-- /usr/share/a", "rw /[x]/a", "-- /x/a"});
}

TEST_F(Translated, MxcGivesOnlyItsOwnVariablesAndItsTimeLimit) {
  const Policy policy = mxc(R"("process": {"env": ["A=${HOME} \\{x,y} "], "timeout": 1500})");
  Environment variables = {{"PATH", "/bin"}, {"A", "old"}};
  remove_denied_variables(policy, variables);
  set_variables(policy, variables);
  EXPECT_EQ(variables, (Environment{{"A", "${HOME} \\{x,y} "}}));
  EXPECT_EQ(policy.last(RuleKind::kTime)->text, "1500ms");
}

TEST_F(Translated, MxcNetworks) {
  expect_reach(
      mxc(R"("network": {"allowedHosts": ["example.com", "203.0.113.0/24", "127.0.0.1", "2001:db8::1"],
                                  "blockedHosts": ["203.0.113.9"]})"),
      {"+ example.com:443", "- a.example.com:443", "+ 203.0.113.1:22", "- 203.0.113.9:22", "- 127.0.0.1:22",
       "+ [2001:db8::1]:22"});
  expect_reach(mxc(R"("network": {"defaultPolicy": "allow"})"), {"+ 192.0.2.1:22", "- 127.0.0.1:22"});
  expect_reach(mxc(R"("network": {"egress": {
      "allow": [{"to": [{"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}], "ports": [{"port": 80, "endPort": 90}]},
                {"ports": [{"protocol": "udp", "port": 123}]}],
      "deny": [{"to": [{"cidr": "10.2.0.0/16"}]}]}})"),
               {"+ 10.0.0.1:85", "+ udp://10.0.0.1:80", "- 10.0.0.1:91", "- 10.1.0.1:80", "- 10.2.0.1:80",
                "+ udp://192.0.2.1:123", "- 192.0.2.1:123", "- udp://10.2.0.1:123", "- udp://127.0.0.1:123"});
}

TEST_F(Translated, WhatMxcHasAloneIsRefusedByName) {
  for (
      const auto& [members, name] : std::vector<std::pair<std::string, std::string>>{
          {R"("containment": "lxc")", "containment has no equal"},
          {R"("version": "1.2.0")", "version"},
          {R"("filesystem": {"deniedPath": ["/a"]})", "filesystem.deniedPath is an unknown key"},
          {R"("filesystem": {"deniedPaths": ["C:\\a"]})", "deniedPaths[0]"},
          {R"("filesystem": {}, "filesystem": {})", "twice"},
          {R"("network": {"defaultPolicy": "allow", "blockedHosts": ["a.test"]})",
           "blockedHosts[0] has no equal"},
          {R"("network": {"allowedHosts": ["a.test"]}, "runtimeConfig": {"networkProxy": "http://127.0.0.1:1"})",
           "networkProxy"},
          {R"("network": {"allowedHosts": ["*"]})", "allowedHosts[0]"},
          {R"("network": {"proxy": {"builtinTestServer": true}})", "builtinTestServer has no equal"},
          {R"("network": {"egress": {"allow": [{"to": []}]}})", "to is empty"}})
    EXPECT_TRUE(holds(failure_of([&, &members = members] { return mxc(members); }), name));
}

TEST_F(Translated, OpenShellFiles) {
  expect_rights(
      openshell("filesystem_policy:\r\n  include_workdir: true\r\n  read_only: [/data, /var/log]\r\n"
                "  read_write:\r\n  - /tmp\r\n  - /usr/local\r\n  - '/out'  # results\r\n"),
      {"rw a", "ro .git/hooks/a", "r- /usr/local/a", "r- /data/a", "rw /out/a", "r- /usr/a", "-- /tmp/a",
       "-- /var/log/a", "-- ~/a", "-- /etc/shadow"});
  expect_rights(openshell("filesystem_policy: {read_only: [/data]}"), {"-- a"});
}

TEST_F(Translated, OpenShellsBinariesNeedConsent) {
  const std::string text =
      "network_policies: {a: {endpoints: [{host: a.test, port: 22}], binaries: [{path: /bin/ssh}]}}";
  EXPECT_TRUE(holds(failure_of([&] { return openshell(text); }), "network_policies.a.binaries has no equal"));
  expect_reach(openshell(text, true), {"+ a.test:22", "- a.test:443"});
  expect_reach(
      openshell("network_policies: {a: {endpoints: [{host: a.test, port: 22}], binaries: []}}", true),
      {"- a.test:22"});
}

TEST_F(Translated, OpenShellRequests) {
  expect_reach(
      endpoints(R"({host: a.test, port: 443, protocol: rest, access: read-only}, {host: a.test, port: 443},
      {host: b.test, ports: [443], protocol: rest, access: read-write, deny_rules: [{method: POST, path: /r/*/keys}]},
      {host: c.test, port: 443, protocol: rest, rules: [{allow: {method: get, path: /x/**}}, {allow: {method: PUT, path: /y/*}}]},
      {host: "**.d.test", port: 22}, {host: 10.0.0.1, port: 22}, {host: 127.0.0.1, port: 23})"),
      {"+ GET https://a.test/x", "- POST https://a.test/x", "- GET http://a.test/x",
       "+ POST https://b.test/r/1", "- DELETE https://b.test/r/1", "- POST https://b.test/r/1/keys",
       "- POST https://b.test/r/1/2/keys", "+ HEAD https://c.test/x/1/2", "- GET https://c.test/x",
       "+ PUT https://c.test/y/1", "- PUT https://c.test/y/1/2", "+ e.f.d.test:22", "- d.test:22",
       "- 10.0.0.1:22", "- 127.0.0.1:23"});
  EXPECT_EQ(endpoints("{host: a.test, port: 443, path: /graphql, protocol: graphql, access: read-only}")
                .last(RuleKind::kHttpAllow)
                ->text,
            "POST a.test:443/graphql graphql=query");
}

TEST_F(Translated, WhatOpenShellHasAloneIsRefusedByName) {
  const std::string rest = "{host: a.test, port: 443, protocol: rest, ";
  for (const auto& [list, name] : std::vector<std::pair<std::string, std::string>>{
           {"{host: '*.a.test', port: 1}", "host has no equal"},
           {"{host: a.test, port: 1, allowed_ips: [10.0.0.0/8]}", "allowed_ips has no equal"},
           {"{host: a.test, port: 1, protocol: mcp}", "protocol has no equal"},
           {"{host: a.test, port: 1, access: read-only}", "no protocol"},
           {"{host: a.test, port: 1, protocol: graphql, access: full}", "access has no equal"},
           {"{host: a.test, port: 1, port: 2}", "twice"},
           {rest + "rules: [{allow: {method: GET, path: /, query: {a: b}}}]}", "query has no equal"},
           {rest + "access: full, deny_rule: []}", "deny_rule is an unknown key"},
           {fmt::format("{0}access: full}}, {0}path: /admin, access: read-only}}", rest), "same paths"}})
    EXPECT_TRUE(holds(failure_of([&, &list = list] { return endpoints(list); }), name));
  EXPECT_TRUE(holds(failure_of([&] { return openshell("network_middlewares: {a: {}}"); }),
                    "network_middlewares has no"));
}

TEST_F(Translated, BadYamlGetsAQuickRefusal) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 30; level++)
    aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{aliases, "too large"},
                                                        {"a: &a [*a]", "too deeply"},
                                                        {std::string(200000, '['), "too deeply"},
                                                        {"a:\n\tb: 1", "p.yaml:3: this is not YAML"},
                                                        {"---\nversion: 1", "several documents"}})
    EXPECT_TRUE(holds(failure_of([&, &text = text] { return openshell(text); }), cause));
}

TEST(JsonPolicy, SaysWhatAFileWould) {
  const Source source =
      read_json_policy(R"({"extends": ["base"], "limits": {"cpus": 0.5}, "files": {"tools": true,
      "deny": ["a\"\\\n'é", {"rule": "b", "reason": "c"}]}, "secrets": [{"env": "A", "hosts": ["a.test"]}]})");
  std::vector<std::string> labels;
  std::ranges::transform(source.rules, std::back_inserter(labels), &Rule::label);
  EXPECT_EQ(labels, (std::vector<std::string>{"policy files.deny a\"\\\n'é", "policy files.deny b: c",
                                              "policy files.tools true", "policy limits.cpus 0.5",
                                              "policy secrets env = \"A\"\nhosts = [ \"a.test\" ]\n"}));
  EXPECT_EQ(source.extends.at(0).name, "base");
  EXPECT_TRUE(holds(failure_of([] { return read_json_policy(R"({"files": {"deny": "a"}})"); }),
                    "policy: deny must be a list"));
}

TEST(JsonPolicy, TheReaderTakesEachKeyOfTheSchemaInItsForm) {
  const nlohmann::ordered_json schema = policy_schema();
  size_t count = 0;
  for (const auto& [section, body] : schema["properties"].items()) {
    if (!body.contains("properties")) continue;
    for (const auto& [key, form] : body["properties"].items()) {
      const std::string type = form.value("type", "string");
      const char* value = type == "array" ? R"(["x"])" : (type == "boolean" ? "true" : R"("x")");
      const Source source = read_json_policy(fmt::format(R"({{"{}": {{"{}": {}}}}})", section, key, value));
      EXPECT_EQ(source.rules.at(0).key(), fmt::format("{}.{}", section, key));
      count++;
    }
  }
  EXPECT_EQ(count, std::ranges::count_if(kRuleKeys, [](std::string_view key) {
              return key.find('.') != std::string_view::npos;
            }));
}

}  // namespace
}  // namespace cordon
