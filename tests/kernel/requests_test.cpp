// Rules for single HTTP requests.
#include <fmt/core.h>

#include "listening.h"
#include "sites.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

using Requests = Listening<Sites>;

constexpr const char* kPublic =
    "--http 'GET,HEAD api.example.net/public/**' --http 'GET h2.example.net/public/**' ";
constexpr const char* kNoDeleting =
    "[http]\ndeny = ['DELETE api.example.net/**', '* api.example.net/admin/**']\n";

TEST_F(Requests, OnlyWhatIsListedIsSentOn) {
  const std::string script = R"sh(for version in --http1.1 --http2; do for host in api h2; do
      get $version https://$host.example.net/public/a?q=1; status $version -X PUT https://$host.example.net/public/a
      status $version https://$host.example.net/private?hush=1; echo; done; done)sh";
  EXPECT_EQ(visit(kPublic, script).out, fmt::format("{0}{0}{0}{0}", "GET /public/a\n403 403 \n"));
  EXPECT_THAT(served(), SizeIs(4));
  EXPECT_THAT(served("HTTP/2"), SizeIs(2));
  EXPECT_THAT(events(), AllOf(Contains(AllOf(IsEvent("deny", "http.request", "h2.example.net/private"),
                                             Says(R"("method":"GET")"), Says("/curl"))),
                              Not(Contains(Says("hush")))));
  EXPECT_THAT(visit(std::string(kPublic) + "--net '*.example.net'", script).out, Not(HasSubstr("403")));
}

TEST_F(Requests, ARefusalNamesTheFlagThatAllowsIt) {
  const std::string script = "get -d x 'https://api.example.net/a%20b/@c'";
  const Result refused = visit(kPublic, script);
  const std::string flag = R"(--http 'POST api.example.net/a%20b/@c')";
  EXPECT_THAT(refused.out, AllOf(HasSubstr("refused the request POST api.example.net/a%20b/@c: no rule"),
                                 HasSubstr(flag)));
  EXPECT_THAT(refused.err, HasSubstr(flag));
  EXPECT_EQ(visit(flag, script).out, "POST /a%20b/@c\n");
}

TEST_F(Requests, APathThatServersReadDifferentlyIsRefused) {
  const std::string script =
      R"sh(for path in ../private %2e%2e/private ..%2fprivate '..;/private' 'a;b/c' ..%5cprivate \
      %252e%252e/private %c0%ae%c0%ae/private %00 %zz; do status "https://api.example.net/public/$path"; done
    status https://api.example.net/public%2Fa; status https://api.example.net/public/@scope%2fpkg)sh";
  EXPECT_EQ(visit(kPublic, script).out, "400 400 400 400 400 400 400 400 400 400 403 200 ");
  EXPECT_THAT(served(), ElementsAre(StartsWith("GET api.example.net/public/@scope%2fpkg ")));
}

TEST_F(Requests, ADenialBeatsAGrantInAnyDisguise) {
  const std::string script = R"sh(at=https://api.example.net; status -X DELETE $at/a; status -X delete $at/a
    status -d x -H 'X-HTTP-Method-Override: DELETE' $at/a; status -d x "$at/a?_method=DELETE"
    for path in admin ADMIN/a %61dmin admin%2Fa 'admin;a' admin/; do status "$at/$path"; done; status -X PUT $at/a)sh";
  EXPECT_EQ(visit(with(kNoDeleting) + "--net api.example.net", script).out,
            "403 403 403 403 403 403 403 403 403 403 200 ");
  EXPECT_THAT(served(), SizeIs(1));
  EXPECT_THAT(visit("--net api.example.net --http 'GET api.example.net/'", script).out,
              Not(HasSubstr("403")));
}

TEST_F(Requests, PlainHttpAndOtherPortsObeyTheSameRules) {
  const std::string script = R"sh(for at in http://api.example.net https://api.example.net:8443; do
    status -X DELETE $at/a; status $at/a; done)sh";
  EXPECT_EQ(visit(with("[http]\ndeny = ['DELETE api.example.net/**', 'DELETE api.example.net:8443/**']") +
                      "--net api.example.net",
                  script)
                .out,
            "403 200 403 200 ");
  EXPECT_EQ(visit("--http 'GET api.example.net:80/**' --http 'GET api.example.net:8443/**'", script).out,
            "403 200 403 200 ");
  EXPECT_THAT(served("DELETE"), IsEmpty());
  EXPECT_EQ(visit("--http '* api.example.net:*/a'", script).out, "200 200 200 200 ");
}

TEST_F(Requests, AGrantOfEveryAddressIsNoWayRoundADenial) {
  const std::string script = R"sh(for method in DELETE GET; do
      status -X $method --resolve api.example.net:443:198.51.100.5 https://api.example.net/a; done
    status -k -X DELETE -H 'Host: api.example.net' --connect-to ::api.example.net: https://decoy.test/a 2>/dev/null
    get https://other.example.net/a; echo | socat - UDP:198.51.100.2:443 2>/dev/null || echo no QUIC)sh";
  EXPECT_EQ(visit(with(kNoDeleting) + "--net '*'", script).out, "403 200 000 GET /a\nno QUIC\n");
  EXPECT_THAT(served("DELETE"), IsEmpty());
}

TEST_F(Requests, TheNamesOfConnectionAndRequestMustAgree) {
  const std::string script =
      R"sh(for version in --http1.1 --http2; do for host in other.example.net api.example.net:8443 API.example.net.; do
    status $version -H "Host: $host" https://api.example.net/public/a; done; done)sh";
  EXPECT_EQ(visit(std::string(kPublic) + "--net other.example.net", script).out, "421 421 200 421 421 200 ");
  EXPECT_THAT(served(), SizeIs(2));
}

TEST_F(Requests, FramingThatCouldHideARequestIsRefused) {
  const std::string script = R"sh(send() { printf "GET /public/a HTTP/1.1\r\nHost: api.example.net\r\n$1" |
      openssl s_client -quiet -connect api.example.net:443 -servername api.example.net 2>/dev/null | head -n 1 | cut -c 10-12; }
    hidden='GET /private HTTP/1.1\r\nHost: api.example.net\r\n\r\n'
    send "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n$hidden"
    send "Connection: close\r\nContent-Length: 48\r\n\r\n$hidden"; send 'Connection: close\r\n\r\n')sh";
  EXPECT_EQ(visit(kPublic, script).out, "403\n403\n200\n");
  EXPECT_THAT(served(), ElementsAre(StartsWith("GET api.example.net/public/a ")));
}

TEST_F(Requests, OtherHostsStayEncryptedFromEndToEnd) {
  EXPECT_EQ(visit(std::string(kPublic) + "--net other.example.net", R"sh(for host in api other; do
    openssl s_client -connect $host.example.net:443 -servername $host.example.net </dev/null 2>/dev/null | grep ^issuer | cut -c 13-18; done)sh")
                .out,
            "Cordon\nauthor\n");
}

TEST_F(Requests, AServerThatCannotProveItsNameGetsNothing) {
  const Result result = visit(
      "--http 'GET misnamed.example.net/**' --http 'GET a.example.org/**' " + std::string(kPublic),
      "get https://misnamed.example.net/; get https://a.example.org/; get https://api.example.net/public/a");
  EXPECT_THAT(result.out, AllOf(HasSubstr("hostname mismatch"), HasSubstr("self-signed certificate"),
                                HasSubstr("SSL_CERT_FILE"), testing::EndsWith("GET /public/a\n")));
  EXPECT_THAT(served(), SizeIs(1));
  EXPECT_EQ(log_of("web"), "");
  EXPECT_THAT(events(),
              Contains(AllOf(IsEvent("deny", "http.request", "a.example.org/"), Says("cannot be verified"))));
}

TEST_F(Requests, AClientThatPinsItsRootsIsReported) {
  const Result result =
      visit(kPublic, "get --cacert /opt/cordon/ca.crt https://api.example.net/public/a; sleep 1");
  EXPECT_THAT(result.err, HasSubstr("pins its own roots"));
  EXPECT_THAT(served(), IsEmpty());
}

TEST_F(Requests, BehindAProxyTheRulesHoldToo) {
  for (const char* proxy :
       {"http://user:pass-word@198.51.100.80:3128", "socks5://user:p%40ss@198.51.100.80:1080"}) {
    EXPECT_EQ(visit(with(fmt::format("[network]\nproxy = '{}'", proxy)) + kPublic +
                        "--http 'GET api.example.net:80/public/**'",
                    "for at in https http; do status $at://api.example.net/public/a; status "
                    "$at://api.example.net/private; done")
                  .out,
              "200 403 200 403 ");
  }
  EXPECT_THAT(served(), SizeIs(4));
}

TEST_F(Requests, SoTheyDoBehindAProxyWithTlsWhichKeepsNoConnectionOpen) {
  must("cat /opt/cordon/ca.crt /opt/cordon/tls.crt >~/outside/roots");
  const std::string count =
      "ip netns exec internet ss -Htn state established state close-wait sport 3129 | wc -l";
  must(fmt::format(
           "(await 'test -e ~/work/done'; await 'test $({}) = 0'; touch ~/work/closed) >/dev/null 2>&1 &",
           count),
       kRoot);
  EXPECT_EQ(
      visit(
          with("[network]\nproxy = 'https://user:pass-word@proxy.corp.test:3129'") + kPublic +
              "--net other.example.net",
          R"sh(for at in api.example.net/public/a api.example.net/private other.example.net; do status https://$at; done
    touch done; for try in $(seq 300); do test -e closed || sleep 0.1; done; ls closed)sh",
          "SSL_CERT_FILE=~/outside/roots")
          .out,
      "200 403 200 closed\n");
}

TEST_F(Requests, SrtsMitmProxyGetsItsHostsAndNoOthers) {
  must(R"sh(cat >~/proxy <<'END'
      read -r line; echo "$line" >>~/asked; read -r line; read -r line; printf 'HTTP/1.1 200 OK\r\n\r\n'; exec socat - TCP:198.51.100.5:443
END
    socat UNIX-LISTEN:$HOME/own.sock,fork EXEC:"sh $HOME/proxy" >/dev/null 2>&1 & echo $! >>~/pids; await 'test -S ~/own.sock'
    echo '{"network": {"allowedDomains": ["api.example.net", "other.example.net"],
      "mitmProxy": {"socketPath": "'$HOME'/own.sock", "domains": ["api.example.net", "h2.example.net"]}}}' >~/.srt-settings.json)sh");
  EXPECT_EQ(
      must(
          R"sh(cordon srt sh -c '. ~/outside/helpers; for host in api other h2; do status --cacert /opt/cordon/ca.crt https://$host.example.net/a; done
    socat /dev/null UNIX:$HOME/own.sock || cat ~/asked' 2>/dev/null)sh"),
      "200 200 000 CONNECT api.example.net:443 HTTP/1.1\r\n");
}

TEST_F(Requests, WhyAgreesAndAllowAddsARule) {
  EXPECT_THAT(must(fmt::format("cordon why {} request get https://api.example.net/public/a", kPublic)),
              StartsWith("allowed: request GET"));
  EXPECT_THAT(sh(fmt::format("cordon why {} request POST api.example.net/public/a", kPublic)).out,
              StartsWith("refused"));
  must(fmt::format(R"sh(export SSL_CERT_FILE=/opt/cordon/ca.crt
    cordon run --name second {} sh -c 'touch ready; until curl -sf -d x https://api.example.net/new; do sleep 0.2; done' &
    await 'test -e ready'; cordon allow second --http 'POST api.example.net/new'; wait $!)sh",
                   kPublic));
  EXPECT_THAT(served("POST"), SizeIs(1));

  hold("--net other.example.net");
  EXPECT_THAT(sh("cordon allow held --http 'GET api.example.net/**'").err,
              HasSubstr("do not trust the gateway"));
  must("cordon allow held --save --http 'GET api.example.net/**' --secret TOKEN@api.example.net");
  stop();
  EXPECT_EQ(visit("", "as_user https://api.example.net/whoami").out, "the user\n");
}

TEST_F(Requests, AQuestionHoldsOneRequestAndAnAnswerAllowsNoMoreThanItShowed) {
  listen();
  must(fmt::format(
      R"sh({{ SSL_CERT_FILE=/opt/cordon/ca.crt cordon run --quiet {} sh -c '. ~/outside/helpers; at=https://api.example.net
      for round in 1 2 3 4; do status -X DELETE $at/a; done; status -X DELETE $at/b; status $at/docs/a; status $at/docs/b' >~/asker.part
    mv ~/asker.part ~/asker; }} &)sh",
      kPublic));
  for (const char* words : {"allow --once", "deny --once", "allow"}) {
    const Json question = next_question();
    EXPECT_EQ(question.at("rule"), "--http DELETE api.example.net/a");
    EXPECT_EQ(question.at("method"), "DELETE");
    answer(question, words);
  }
  answer(next_question(), "deny");
  const Json neighbours = next_question();
  EXPECT_EQ(neighbours.at("rule"), "--http GET,HEAD api.example.net/docs/**");
  answer(neighbours, "allow");
  EXPECT_EQ(outcome(), "200 403 200 200 403 200 200 ");
  EXPECT_THAT(served("DELETE"), SizeIs(3));
}

TEST_F(Requests, ADenialIsNeverAskedAboutAndAnAskingRuleAlwaysIs) {
  listen();
  must(fmt::format(
      R"sh({{ SSL_CERT_FILE=/opt/cordon/ca.crt cordon run --quiet {} --net api.example.net sh -c '. ~/outside/helpers
      for method in DELETE GET PUT; do status -X $method https://api.example.net/a; done' >~/asker.part; mv ~/asker.part ~/asker; }} &)sh",
      with(std::string(kNoDeleting) + "ask = ['WRITE api.example.net/**']")));
  const Json question = next_question();
  EXPECT_EQ(question.at("method"), "PUT");
  answer(question, "allow");
  EXPECT_EQ(outcome(), "403 200 200 ");
}

TEST_F(Requests, LearningAddsThoseThatWereMade) {
  const std::string script = "'curl -sS -d x https://api.example.net/new'";
  must(fmt::format(R"sh(export SSL_CERT_FILE=/opt/cordon/ca.crt; cordon learn {0} -o ~/learned.toml sh -c {1}
    grep -q 'allow = ."POST api.example.net/new".' ~/learned.toml; ! grep -q network ~/learned.toml
    cordon run -p ~/learned.toml sh -c {1})sh",
                   with("[http]\nallow = ['GET api.example.net/**']"), script));
  EXPECT_THAT(served("POST"), SizeIs(2));
}

TEST_F(Requests, AGuardrailsDenialHoldsForEverySandboxAndIsStored) {
  hold("--net api.example.net");
  guard("web", std::string(kNoDeleting) + "[audit]\nrecord = ['http.request']");
  // This one does not trust the gateway, so its requests cannot be read.
  EXPECT_THAT(inside("curl -sSk -X DELETE https://api.example.net/a"), HasSubstr("access denied"));
  stop();
  const std::string script = R"sh(get -X DELETE https://api.example.net/a
    get -X DELETE --resolve api.example.net:443:198.51.100.5 https://api.example.net/a; get https://api.example.net/b)sh";
  for (const char* flags : {"--net api.example.net", "--net '*'", "--audit"})
    EXPECT_THAT(visit(flags, script).out, AllOf(HasSubstr("administrator"), testing::EndsWith("GET /b\n")))
        << flags;
  EXPECT_THAT(served("DELETE"), IsEmpty());
  EXPECT_THAT(logged("--op http.request"),
              AllOf(Contains(AllOf(IsEvent("deny", "http.request", "api.example.net/a"),
                                   OfLayer("guardrail:web"), Says("DELETE"))),
                    Contains(IsEvent("allow", "http.request", "api.example.net/b"))));
  EXPECT_THAT(must("cordon log --ocsf --op http --decision deny --last 1"),
              AllOf(HasSubstr(R"("type_uid":400202)"), HasSubstr(R"("http_method":"DELETE")")));
  EXPECT_THAT(must("cordon report --op http -o -"),
              AllOf(HasSubstr("DELETE api.example.net/a"), HasSubstr("GET api.example.net/b")));
}

}  // namespace
}  // namespace cordon::test
