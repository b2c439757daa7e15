// Rules by host name behind a company's proxy, or the user's own.
#include <fmt/core.h>

#include <fstream>

#include "base/io.h"
#include "internet.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

using Proxies = Internet;

constexpr const char* kProxy = "http://user:pass-word@proxy.corp.test:3128";

std::string everyday_work() {
  return fmt::format(
      "{} https://inside.example.org/ http://inside.example.org/; {} inside.example.org echo by ssh", kCurl,
      kSsh);
}
constexpr const char* kWorkDone = "site inside.example.org\nsite inside.example.org\nby ssh\n";

TEST_F(Proxies, EveryProgramGoesThroughThePolicysProxy) {
  EXPECT_EQ(works(everyday_work(), policy(fmt::format("allow = ['*.example.org']\nproxy = '{}'", kProxy))),
            kWorkDone);
  EXPECT_THAT(log_of("proxy"), AllOf(HasSubstr("CONNECT inside.example.org:443"),
                                     HasSubstr("GET http://inside.example.org:80/"),
                                     HasSubstr("CONNECT inside.example.org:22")));
  EXPECT_THAT(log_of("dns"), Not(HasSubstr("inside")));
}

TEST_F(Proxies, OneBehindTlsWorksIfItProvesItsName) {
  const auto run = [this](const char* host, const char* roots, const std::string& script) {
    std::ofstream(home_ + "/outside/job") << script;
    return sh(
        fmt::format("HTTPS_PROXY=https://user:pass-word@{}:3129 SSL_CERT_FILE={} cordon run --net "
                    "'*.example.org' sh ~/outside/job",
                    host, roots));
  };
  const char* company = "/opt/cordon/tls.crt";
  EXPECT_THAT(run("proxy.corp.test", "", everyday_work()).out,
              AllOf(HasSubstr("SSL_CERT_FILE"), Not(HasSubstr("site"))));
  EXPECT_THAT(run("198.51.100.80", company, everyday_work()).out,
              AllOf(HasSubstr("mismatch"), Not(HasSubstr("site"))));
  EXPECT_THAT(log_of("proxy"), Not(HasSubstr("inside")));
  const Result result = run("proxy.corp.test", company,
                            everyday_work() + fmt::format(R"sh(
    {} https://inside.example.org/large | wc -c; {} https://evil.test/)sh",
                                                          kCurl, kCurl));
  EXPECT_EQ(result.out, std::string(kWorkDone) + "20971520\n") << result;
}

TEST_F(Proxies, SocksWorksToo) {
  EXPECT_EQ(works(everyday_work() + "; probe talk tcp 198.51.100.2:5432; probe talk tcp [2001:db8:1::2]:5432",
                  policy("allow = ['*']\nproxy = 'socks5://user:p%40ss@198.51.100.80'")),
            std::string(kWorkDone) + "secret\nsecret\n");
}

TEST_F(Proxies, TheCallersVariablesCountAndTheirPasswordStaysOutside) {
  const Result result = sh(fmt::format(R"sh(export HTTPS_PROXY={} no_proxy=.a.example.org,localhost,odd/entry
    cordon run --net '*.example.org' sh -c '{} https://inside.example.org/ https://a.example.org/; env; cordon why connect 198.51.100.80:3128'
    cordon run --net '*.example.org' --dry-run true)sh",
                                       kProxy, kCurl));
  EXPECT_THAT(result.out, AllOf(HasSubstr("site inside.example.org\nsite a.example.org\n"),
                                HasSubstr("goes to the gateway"), HasSubstr("***@proxy.corp.test"),
                                Not(HasSubstr("pass-word"))))
      << result;
  EXPECT_THAT(log_of("proxy"), AllOf(HasSubstr("inside.example.org"), Not(HasSubstr("a.example.org"))));
}

TEST_F(Proxies, TheProxyIsNotReachableUnchecked) {
  const std::string act = fmt::format(R"sh(via() {{ {} -x {} "$@" 2>/dev/null | head -c 23 | head -n 1; }}
    via https://inside.example.org/; via http://inside.example.org/
    via https://evil.test/; via -k https://198.51.100.3/; via -p http://evil.test:5432/
    via --connect-to ::inside.example.org: https://evil.test/; via -p http://proxy.corp.test:3128/
    via http://evil.test/; via -H 'Host: evil.test' http://inside.example.org/)sh",
                                      kCurl, kProxy);
  const Result result =
      confined(policy(fmt::format("allow = ['*.example.org', '198.51.100.80']\nproxy = '{}'", kProxy)), act);
  EXPECT_EQ(result.out,
            "site inside.example.orgsite inside.example.orgCordon, the sandbox aroCordon, the sandbox aro")
      << result;
  EXPECT_THAT(log_of("proxy") + log_of("web"),
              AllOf(Not(HasSubstr("evil")), Not(HasSubstr("198.51.100.3")), Not(HasSubstr(":3128"))));
  EXPECT_THAT(events(), AllOf(Contains(IsEvent("deny", "net.connect", "evil.test:443")),
                              Contains(IsEvent("deny", "net.connect", "evil.test:5432"))));
  EXPECT_THAT(must(act), HasSubstr("site evil.test"));
}

TEST_F(Proxies, NoNameLeadsThroughTheProxyToItself) {
  const Result result = confined(
      policy("allow = ['*.corp.test', '*.example.org']\nproxy = 'socks5://user:p%40ss@proxy.corp.test'"),
      "for host in proxy.corp.test:1080 alias.corp.test:1080 inside.example.org:5432; do\n" +
          sending(R"(CONNECT '$host' HTTP/1.1\r\n\r\nhi)", "198.51.100.80:1080 | head -n 1") + "done");
  EXPECT_EQ(result.out,
            "HTTP/1.1 403 Forbidden\r\nHTTP/1.1 403 Forbidden\r\nHTTP/1.1 200 Connection established\r\n")
      << result;
}

TEST_F(Proxies, TheLogInStaysWithTheGateway) {
  const Result result = sh(
      fmt::format("WORD=pass-word cordon run {} sh -c 'env; for verb in TRACE TRACK GET; do curl -s -X $verb "
                  "http://inside.example.org/; done'",
                  policy("allow = ['*.example.org']\nproxy = 'http://user:${WORD}@proxy.corp.test:3128'")));
  EXPECT_THAT(result.out,
              AllOf(Not(HasSubstr("pass-word")), HasSubstr("show its log-in"), HasSubstr("site inside")))
      << result;
  EXPECT_THAT(log_of("proxy"), Not(HasSubstr("TRAC")));
}

TEST_F(Proxies, SearchDomainsDoNotChangeTheName) {
  set_resolv_conf("nameserver 198.51.100.53\nsearch corp.test\noptions ndots:5");
  EXPECT_EQ(works(fmt::format("{} inside.example.org echo by ssh", kSsh),
                  policy(fmt::format("allow = ['*']\nproxy = '{}'", kProxy))),
            "by ssh\n");
}

TEST_F(Proxies, TheSameHostRulesHold) {
  const Result result =
      confined(policy(fmt::format("allow = ['inside.example.org:443']\nproxy = '{}'", kProxy)),
               fmt::format("{0} https://evil.test/; {0} --connect-to ::inside.example.org: "
                           "https://evil.test/; {1} inside.example.org true",
                           kCurl, kSsh));
  EXPECT_EQ(log_of("proxy"), "") << result;
  EXPECT_THAT(events(), AllOf(Contains(IsEvent("deny", "net.resolve", "evil.test")),
                              Contains(IsEvent("deny", "net.connect", "evil.test:443")),
                              Contains(IsEvent("deny", "net.connect", "inside.example.org:22"))));
}

TEST_F(Proxies, AllTrafficCanGoToAFilterOfTheUsersOwn) {
  must(
      R"sh(printf 'Listen 127.0.0.1\nPort 8888\nLogFile "%s/log"\nFilter "%s/filter"\n' ~ ~ >~/conf; echo evil >~/filter
    tinyproxy -d -c ~/conf & echo $! >>~/pids; probe serve tcp 127.0.0.1:7000 >>~/pids; await 'ss -Hltn | grep -q :8888')sh");
  const Result result =
      confined(policy("allow = ['*']\nproxy = 'http://localhost:8888'\nno_proxy = ['198.51.100.3']"),
               fmt::format(R"sh(
    {0} https://example.com/ https://evil.test/ http://198.51.100.3/; probe talk tcp 198.51.100.2:5432; probe sendto udp 198.51.100.2:123
    for host in localhost 127.0.0.1 0.0.0.0 127.1 x.localhost; do
      printf 'CONNECT %s:7000 HTTP/1.1\r\n\r\nhi' $host | socat -t 60 - TCP:127.0.0.1:8888 | grep -c secret
    done)sh",
                           kCurl));
  EXPECT_EQ(result.out, "site example.com\nbackend\nsecret\n0\n0\n0\n0\n0\n") << result;
  EXPECT_THAT(must("cat ~/log"),
              AllOf(HasSubstr("CONNECT example.com:443"), HasSubstr("CONNECT 198.51.100.2:5432"),
                    Not(HasSubstr("198.51.100.3")), Not(HasSubstr(":7000"))));
  EXPECT_THAT(
      events(),
      AllOf(Contains(AllOf(IsEvent("deny", "net.connect", "evil.test:443"), Says("the proxy refused"))),
            Contains(IsEvent("deny", "net.connect", "udp://198.51.100.2:123"))));
  EXPECT_EQ(read_file("/srv/hits"), "hit\n");
}

TEST_F(Proxies, AuditingLetsOtherNamesThroughTheProxy) {
  const Result result = confined(
      "--audit " + policy(fmt::format("allow = ['example.com']\nproxy = '{}'", kProxy)), everyday_work());
  EXPECT_EQ(result.out, kWorkDone) << result;
  EXPECT_THAT(events(), Contains(IsEvent("audit", "net.connect", "inside.example.org:22")));
}

TEST_F(Proxies, OneThatCannotBeFoundRunsNothing) {
  const Result result =
      sh("https_proxy=http://u:pass-word@gone.test:1 cordon run --net example.com touch ran");
  EXPECT_EQ(result.status, 125);
  EXPECT_THAT(result.err, AllOf(HasSubstr("$https_proxy"), HasSubstr("cannot find the proxy"),
                                Not(HasSubstr("pass-word"))));
  EXPECT_NE(sh("test -e ran").status, 0);
  must("https_proxy=http://gone.test:1 cordon run touch ran; test -e ran");
}

}  // namespace
}  // namespace cordon::test
