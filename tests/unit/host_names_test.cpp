// Rules by host name, and proxies. Nothing is looked up or connected to.
#include <fmt/core.h>

#include <sstream>

#include "compiler/review.h"
#include "events/advice.h"
#include "policy/model/network_rules.h"
#include "policy/resolve/environment.h"
#include "scene.h"

namespace cordon {
namespace {

class HostNames : public Scene {
 protected:
  [[nodiscard]] Policy network(const std::string& rules) const { return load({"[network]\n" + rules}); }
};

TEST_F(HostNames, RulesCoverWhatTheySay) {
  const std::vector<std::array<std::string, 3>> rows = {
      {"allow=['example.com:443']", "example.com:443 EXAMPLE.com.:443",
       "example.com:80 a.example.com:443 udp://example.com:443"},
      {"allow=['*.Example.org.']", "a.example.org:1 a.b.example.org:443",
       "example.org:1 evil-example.org:1 example.org.evil.test:1"},
      {"allow=['b\u00fccher.example', 'stra\u00dfe.example']",
       "xn--bcher-kva.example:1 BU\u0308CHER.example:1 xn--strae-oqa.example:1",
       "bucher.example:1 strasse.example:1"},
      {"allow=['*.org', 'a.org']\ndeny=['a.org', '*.b.org:22']", "b.org:22 c.b.org:23", "a.org:1 c.b.org:22"},
      {"allow=['*']\ndeny=['a.org']", "b.org:1 udp://b.org:1", "a.org:1 udp://a.org:1"},
      {"allow=['a.org']\ndeny=['*:22']", "a.org:23", "a.org:22"},
      {"allow=['db:5432', 'LocalHost.:1']", "db:5432 db.corp.test:5432 127.0.0.1:1",
       "db.corp.test:1 db.evil.test:5432"},
      {"allow=['*']\nproxy='127.0.0.1:1'", "a.org:1 192.0.2.1:1", "udp://a.org:1 udp://192.0.2.1:1"},
  };
  context.resolver.search_domains = {"corp.test"};
  for (const auto& [rules, allowed, refused] : rows) {
    const Policy policy = network(rules);
    const Explainer explainer(policy, one_mount());
    for (const std::string& target : split(allowed, ' '))
      EXPECT_TRUE(explainer.ask(Question::kConnect, target).allowed) << rules << target;
    for (const std::string& target : split(refused, ' '))
      EXPECT_FALSE(explainer.ask(Question::kConnect, target).allowed) << rules << target;
  }
}

TEST_F(HostNames, AQuestionLeavesOnlyIfSomePortIsAllowed) {
  context.resolver.servers = {"10.0.0.53"};
  const auto leaves = [this](const std::string& rules) {
    return NetworkRules(network(rules)).on_question("a.org").allows();
  };
  EXPECT_TRUE(leaves("allow=['*.org']\ndeny=['a.org:443']"));
  EXPECT_FALSE(leaves("allow=['*.org:443']\ndeny=['a.org:443']"));
  EXPECT_FALSE(leaves("allow=['a.org']\ndeny=['*']"));
  EXPECT_FALSE(leaves("allow=['b.org', '10.0.0.0/8', 'udp://10.0.0.54:53']"));
  EXPECT_TRUE(leaves("allow=['b.org', 'udp://10.0.0.53:53']"));
  EXPECT_FALSE(leaves("allow=['udp://10.0.0.53:53']\ndeny=['a.org']"));
}

TEST_F(HostNames, OnlyNamesOrAWrittenProxyNeedAGateway) {
  context.variables["https_proxy"] = "not even a proxy";
  for (const char* rules : {"allow=['*', 'localhost:1']\ndeny=['10.0.0.1']", "deny=['a.org']",
                            "proxy='p.test:1'", "allow=['*']\nproxy='none'"}) {
    EXPECT_FALSE(NetworkRules(network(rules)).needs_gateway()) << rules;
  }
  context.variables.erase("https_proxy");
  for (const char* rules :
       {"allow=['a.org']", "allow=['*']\ndeny=['a.org']", "allow=['*']\nproxy='p.test:1'"}) {
    EXPECT_TRUE(NetworkRules(network(rules)).needs_gateway()) << rules;
  }
}

TEST_F(HostNames, ManyNamesFitButOnlySoManyPorts) {
  const auto with_ports = [this](size_t count) {
    std::string rules = "allow=[";
    for (size_t index = 0; index < 5000; index++)
      rules += fmt::format("'h{}.org:{}',", index, 1 + index % count);
    return failure_of([&] { return network(rules + "]"); });
  };
  EXPECT_EQ(with_ports(kMaxNamedPorts), "");
  EXPECT_TRUE(holds(with_ports(kMaxNamedPorts + 1), "\"h80.org:81\": rules by name hold at most 80"));
}

TEST_F(HostNames, CheckWarnsOfRulesThatHoldLessThanTheySeem) {
  const auto warnings = [this](const std::string& rules) { return find_weak_network_rules(network(rules)); };
  EXPECT_TRUE(holds(warnings("allow=['*']\ndeny=['a.org']").at(0), "can still be reached by address"));
  EXPECT_TRUE(
      holds(warnings("allow=['0.0.0.0/0:443']\ndeny=['a.org']").at(0), "can still be reached by address"));
  EXPECT_TRUE(holds(warnings("allow=['a.b.org']\ndeny=['*.org']").at(0), "can never apply"));
  EXPECT_TRUE(warnings("allow=['*.org', '10.0.0.0/8']\ndeny=['a.org', '*.org:22']").empty());
}

TEST_F(HostNames, AProxyIsReadAsCurlReadsIt) {
  const auto parsed = [](const std::string& url) {
    const Proxy proxy = parse_proxy({.kind = RuleKind::kProxy, .pattern = url});
    return fmt::format("{} {} {} {} {}", proxy.speaks_socks, proxy.host, proxy.port, proxy.user,
                       proxy.password);
  };
  EXPECT_EQ(parsed("HTTP://DOM%5Cme:p@s%3As%@Proxy.test:3128/"), "false proxy.test 3128 DOM\\me p@s:s%");
  EXPECT_EQ(parsed("socks5h://[::1]"), "true ::1 1080  ");
  EXPECT_EQ(parsed("localhost:8080"), "false localhost 8080  ");
}

TEST_F(HostNames, AWrongProxyIsRefusedWithoutItsPassword) {
  for (const char* wrong :
       {"'ftp://u:hush@p.test'", "'http://u:hush@p.test:0'", "'http://u:hush@p.test/x.pac'",
        "'http://u:hush@${UNSET}'", "' u:hush@p.test'", "'http://u:hush@10.0.0.1/32'", "['p.test:1']"}) {
    const std::string failure = failure_of([&] { return network(fmt::format("proxy = {}", wrong)); });
    EXPECT_TRUE(holds(failure, "1.toml:2: ")) << wrong;
    EXPECT_FALSE(holds(failure, "hush"));
  }
  EXPECT_TRUE(holds(failure_of([&] { return network("no_proxy = ['a.org:80']"); }), "Remove the port"));
  EXPECT_TRUE(holds(failure_of([&] { return network("listen = ['a.org:80']"); }), "not on a name"));
}

TEST_F(HostNames, TheCallersProxyCountsUnlessThePolicyHasItsOwn) {
  context.variables.insert({{"HTTPS_PROXY", "secure.test:1"},
                            {"http_proxy", "plain.test:2"},
                            {"NO_PROXY", ".a.org, b.org:80,10.0.0.0/8,a/b"}});
  const Policy policy = network("allow=['*', '192.0.2.1']\ndeny=['evil.test']");
  const NetworkRules callers(policy);
  EXPECT_EQ(callers.proxies().at(0).proxy.host + " " + callers.proxies().at(1).proxy.host,
            "secure.test plain.test");
  for (const char* name : {"a.org", "x.a.org", "b.org", "localhost"})
    EXPECT_FALSE(callers.takes_proxy(name)) << name;
  EXPECT_TRUE(callers.takes_proxy("xa.org"));
  EXPECT_TRUE(callers.takes_proxy(parse_endpoint("192.0.2.2:1")));
  EXPECT_FALSE(callers.takes_proxy(parse_endpoint("10.0.0.1:1")));
  EXPECT_FALSE(callers.takes_proxy(parse_endpoint("192.0.2.1:1")));
  Environment variables = context.variables;
  EXPECT_EQ(remove_denied_variables(policy, variables),
            (std::vector<std::string>{"HTTPS_PROXY", "http_proxy"}));

  const NetworkRules own(network("allow=['a.org', '192.0.2.1']\nproxy='own.test:3'"));
  EXPECT_EQ(own.proxies().size(), 1);
  EXPECT_TRUE(own.takes_proxy("a.org") && own.takes_proxy(parse_endpoint("192.0.2.1:1")));
  EXPECT_TRUE(NetworkRules(network("allow=['a.org']\nproxy='none'")).proxies().empty());
}

TEST_F(HostNames, TheResolversFilesAreReadAsTheyAreSaved) {
  const ResolverSettings settings = read_resolver_settings(
      std::istringstream("# nameserver 10.0.0.1\r\ndomain old.test\nnameserver\tfe80::1%eth0 ; x\r\nsearch "
                         "A.test. . b.test\r\n"));
  EXPECT_EQ(settings.servers, std::vector<std::string>{"fe80::1%eth0"});
  EXPECT_EQ(settings.search_domains, (std::vector<std::string>{"a.test", "b.test"}));
  const Address address = *parse_address("192.0.2.1");
  EXPECT_EQ(read_hosts(std::istringstream("nonsense a.org\n 192.0.2.1\tA.org b#c\r\n")),
            (std::vector<std::pair<std::string, Address>>{{"a.org", address}, {"b", address}}));
}

TEST_F(HostNames, AdviceNamesTheHost) {
  const auto advice = [](const char* op, const char* target, const char* name,
                         cordon_reason reason = CORDON_NO_GRANT) {
    return advise({.op = op, .target = target, .name = name, .layer = "run", .reason = reason});
  };
  EXPECT_EQ(advice("net.connect", "udp://[2001:db8::1]:123", "a.org"), "allow with --net udp://a.org:123");
  EXPECT_EQ(advice("net.connect", "127.0.0.1:80", "a.org", CORDON_BARRED_ADDRESS),
            "allow with --net 127.0.0.1:80");
  EXPECT_EQ(advice("net.connect", "192.0.2.1:443", "a.org", CORDON_NAMELESS),
            "allow with --net 192.0.2.1:443");
  EXPECT_TRUE(holds(advice("net.resolve", "a.org", ""), "--net a.org:443"));
  EXPECT_TRUE(holds(advice("net.connect", "udp://127.0.0.53:53", ""), "--net HOST:PORT"));
}

}  // namespace
}  // namespace cordon
