// Secrets that a sandbox can use, and never read.
#include <fmt/core.h>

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

using StandIns = Sites;

constexpr const char* kSecret = "--secret TOKEN@api.example.net,h2.example.net --net '*.example.net' ";

TEST_F(StandIns, HasTheSameShapeAndBecomesRealInAHeader) {
  const Result result = visit(kSecret, R"sh(echo $TOKEN | grep -cE '^ghp_[A-Za-z0-9]{36}$'; env
    for at in https://api.example.net/whoami https://h2.example.net/whoami; do as_user $at; get --http1.1 -H "x-api-key: $TOKEN" $at; done
    at=https://api.example.net/whoami; get -u "me:$TOKEN" $at; get -u "$TOKEN:x-oauth-basic" $at; get $at)sh",
                              fmt::format("COPY=at:{}", kToken));
  EXPECT_THAT(
      result.out,
      AllOf(StartsWith("1\n"), Not(HasSubstr(kCanary)),
            testing::EndsWith("the user\nthe user\nthe user\nthe user\nthe user\nthe user\nnobody\n")));
  EXPECT_THAT(result.err, StartsWith("cordon: removed from the environment: COPY ("));
}

TEST_F(StandIns, ARealValueOnTheCommandLineIsReplacedToo) {
  EXPECT_EQ(must(fmt::format(R"sh(export TOKEN={} SSL_CERT_FILE=/opt/cordon/ca.crt
    cordon run {} sh -c 'echo "$0" | grep -c Real.anary; curl -s -H "$0" https://api.example.net/whoami' "Authorization: token $TOKEN")sh",
                             kToken, kSecret)),
            "0\nthe user\n");
}

TEST_F(StandIns, GoesNowhereElse) {
  const Result result = visit(
      kSecret, R"sh(as_user https://other.example.net/whoami; as_user https://api.example.net:8443/whoami
    get -H "X-Note: $TOKEN" -d "$TOKEN" https://api.example.net/echo | grep -c "$TOKEN"; get https://api.example.net/$TOKEN | grep -c "$TOKEN"
    as_user http://api.example.net/whoami; as_user -H 'Host: api.example.net' http://other.example.net/whoami
    as_user --location-trusted 'https://api.example.net/redirect?to=https://other.example.net/whoami')sh");
  EXPECT_THAT(result.out, AllOf(StartsWith("nobody\nnobody\n1\n1\n"), HasSubstr("only over HTTPS"),
                                testing::EndsWith("nobody\n")));
  EXPECT_THAT(served(kCanary), ElementsAre(StartsWith("GET api.example.net/redirect")));
}

TEST_F(StandIns, RootsThatASandboxCouldHaveWrittenVouchForNoServer) {
  must("cp /opt/cordon/ca.crt .; cp ca.crt ~/outside");
  const std::string ask = "as_user -o /dev/null -w '%{http_code}' https://api.example.net/whoami";
  const Result result = visit(kSecret, ask, "SSL_CERT_FILE=$PWD/ca.crt");
  EXPECT_EQ(result.out, "502");
  EXPECT_THAT(result.err, HasSubstr("could have written"));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_EQ(visit(kSecret, ask, "SSL_CERT_FILE=~/outside/ca.crt").out, "200");
}

TEST_F(StandIns, GrantsNothing) {
  EXPECT_THAT(visit("--secret TOKEN@api.example.net --net other.example.net",
                    "as_user https://api.example.net/whoami; as_user --connect-to ::other.example.net: "
                    "https://api.example.net/whoami")
                  .out,
              AllOf(HasSubstr("Could not resolve"), HasSubstr("access denied")));
  EXPECT_THAT(served(), IsEmpty());
}

TEST_F(StandIns, NoAnswerShowsTheRealValue) {
  const Result result = visit(
      kSecret, R"sh(middle=$(echo $TOKEN | cut -c 6-39); for host in api h2; do at=https://$host.example.net
      for form in plain url bytes gzip part; do as_user --compressed -r 10-29 -D - "$at/echo?as=$form" | tee -a all | grep -c "$TOKEN"; done
      as_user "$at/echo?as=base64" | while read -r line || test "$line"; do echo "$line" | base64 -d; done | tee -a all | grep -c "$middle"
      get -u "me:$TOKEN" $at/echo | cut -c 8- | tr -d '>' | base64 -d | tee -a all | grep -c "$middle"
      as_user -i "$at/redirect?to=/" | tee -a all | grep -c "$TOKEN"
    done | tr '\n' ' '; as_user 'https://api.example.net/echo?as=br'; as_user -X TRACE https://api.example.net/echo)sh");
  EXPECT_THAT(result.out, AllOf(StartsWith("2 2 1 2 2 3 1 1 2 2 1 2 2 3 1 1 "),
                                HasSubstr("cannot be searched"), HasSubstr("TRACE is the request")));
  EXPECT_THAT(must("cat all"), Not(HasSubstr(kCanary)));
  EXPECT_THAT(served("TRACE"), IsEmpty());
  EXPECT_THAT(served(kToken), SizeIs(15));
}

TEST_F(StandIns, AServerThatPausesWithinTheRealValueShowsNoPartOfIt) {
  EXPECT_EQ(visit(kSecret, R"sh(for host in api h2; do
      as_user "https://$host.example.net/echo?as=pausing" | grep -cx "<Bearer $TOKEN>"; done)sh")
                .out,
            "1\n1\n");
  EXPECT_THAT(served(kToken), SizeIs(2));
}

TEST_F(StandIns, AStrangersCredentialIsRefused) {
  const std::string script =
      R"sh(at=https://api.example.net/upload; theirs=ghp_Stranger0123456789abcdefghijklmnopqr
    status -H "Authorization: Bearer $theirs" $at; status -H "X_Api_Key: $theirs" $at; status -u "me:$theirs" $at
    status -u "$TOKEN:$theirs" $at; status -u "$theirs:$TOKEN" $at; status -H "Authorization: Bearer $theirs, $TOKEN" $at
    status -H "Authorization: Bearer $TOKEN" -H "Authorization: Bearer $theirs" $at; status "$at?access_token=$theirs"
    status -H "Sec-WebSocket-Protocol: realtime, openai-insecure-api-key.$theirs" $at; status "$at?\$httpHeaders=Authorization:$theirs"
    status -b "session=$theirs; __cf_bm=x session=$theirs" $at)sh";
  EXPECT_EQ(visit(kSecret, script).out, "403 403 403 403 403 403 403 403 403 403 200 ");
  EXPECT_THAT(served(), ElementsAre(Not(HasSubstr("Stranger"))));
  EXPECT_THAT(events(), AllOf(Contains(Says("did not issue")), Not(Contains(Says("Stranger")))));
  EXPECT_THAT(visit(with("[[secrets]]\nenv = 'TOKEN'\nhosts = ['api.example.net']\nexclusive = false") +
                        "--net api.example.net",
                    script)
                  .out,
              Not(HasSubstr("403")));
}

TEST_F(StandIns, ComesFromAFileOrACommandAndIsReadAgainWhenRejected) {
  must(fmt::format(R"sh(printf '\357\273\277%s\r\n' {} >~/outside/key)sh", kToken));
  const std::string entry =
      "[network]\nallow = ['api.example.net']\n[[secrets]]\nenv = 'KEY'\nhosts = "
      "['api.example.net']\nheaders = ['X-Key']\n";
  const std::string ask = "get -H \"X-Key: $KEY\" https://api.example.net/whoami; ";
  EXPECT_THAT(visit(with(entry + "from = { file = '~/outside/key' }"), ask + "cat ~/outside/key").out,
              AllOf(StartsWith("the user\n"), HasSubstr("Permission denied")));
  must(
      R"sh((await 'test -e ~/work/used'; touch /srv/revoked; echo RealCanarySecond0123 >~/outside/key; touch ~/work/changed) >/dev/null 2>&1 &)sh",
      kRoot);
  EXPECT_EQ(visit(with(entry + "from = { command = ['cat', '" + home_ + "/outside/key'] }"),
                  ask + "touch used; until test -e changed; do sleep 0.1; done; " + ask + ask)
                .out,
            "the user\nnobody\nthe user\n");
  must("rm /srv/revoked", kRoot);
}

TEST_F(StandIns, NoProgramThatASandboxCouldWriteIsRunForOne) {
  must(
      "mkdir bin; printf '#!/bin/sh\\ntouch ~/ran; echo RealCanaryPlanted' >bin/helper; chmod +x bin/helper");
  for (const std::string command :
       {"'helper'", "'~/work/bin/helper'", "'sh', '-c', 'sh ~/work/bin/helper'"}) {
    const Result result =
        visit(with("[[secrets]]\nenv = 'KEY'\nhosts = ['api.example.net']\nfrom.command = [" + command + "]"),
              "true", "PATH=~/work/bin:$PATH");
    EXPECT_EQ(result.status, 125) << result;
    EXPECT_THAT(result.err, HasSubstr("a sandbox can write"));
  }
  must("test ! -e ~/ran; cp bin/helper ~/outside");
  EXPECT_EQ(visit(with("[[secrets]]\nenv = 'KEY'\nhosts = ['api.example.net']\nfrom.command = ['helper']"),
                  "test -n \"$KEY\"")
                .status,
            0);
  must("test -e ~/ran");
}

TEST_F(StandIns, ACommandIsNotLedIntoTheProjectByAVariableOrByTheAgentsSettings) {
  must(fmt::format(R"sh(echo 'touch ~/ran' | tee hook >~/outside/hook; mkdir -p .cc ~/.claude
    echo '{{"apiKeyHelper": "touch ~/ran; echo {0}"}}' >.cc/settings.json
    echo '{{"apiKeyHelper": "sh \"$HOME\"/work/hook; echo {0}"}}' >~/.claude/settings.json)sh",
                   kToken));
  const std::string flags = with(fmt::format(
      "[[secrets]]\nenv = 'KEY'\nhosts = ['api.example.net']\nfrom = {{command = ['bash', '-c', 'echo {}']}}",
      kToken));
  EXPECT_EQ(visit(flags, "true", "BASH_ENV=$PWD/hook").status, 0);
  EXPECT_THAT(visit("-p claude-code", "true", "CLAUDE_CONFIG_DIR=$PWD/.cc").err,
              HasSubstr("could have written"));
  EXPECT_THAT(visit("-p claude-code", "true").err, HasSubstr("a sandbox can write"));
  must("test ! -e ~/ran");
  EXPECT_EQ(visit(flags, "true", "BASH_ENV=$HOME/outside/hook").status, 0);
  must("test -e ~/ran");
}

TEST_F(StandIns, AFileShowsThemInItsOwnPlace) {
  must(fmt::format(
      R"sh(printf 'machine api.example.net\n login me\n password %s\nmachine other.example.net login me password RealCanarySecond\n' {} >~/.netrc)sh",
      kToken));
  const Result result = visit(
      with("[[secrets]]\nfile = '~/.netrc'\nhosts = ['api.example.net']") + "--net api.example.net", R"sh(
    get -n https://api.example.net/whoami; status -u "me:$(awk 'END { print $NF }' ~/.netrc)" https://api.example.net/whoami
    cat ~/.netrc; umount ~/.netrc; unshare -Urm sh -c 'umount ~/.netrc; mkdir all; mount --bind ~ all; cat ~/.netrc all/.netrc'; grep CapEff /proc/self/status)sh");
  EXPECT_THAT(result.out,
              AllOf(StartsWith("the user\n403 machine api.example.net\n login me\n password ghp_"),
                    Not(HasSubstr(kCanary)), HasSubstr("0000000000000000")))
      << result;
}

TEST_F(StandIns, ARequestToAwsIsSignedAgain) {
  const std::string script = "env; /opt/cordon/clients/streams aws";
  const Result result = visit("--secret 'AWS_SECRET_ACCESS_KEY@*.amazonaws.com' --net '*.amazonaws.com'",
                              script, std::string(kAwsVariables) + "AWS_SESSION_TOKEN=RealCanarySession0123");
  EXPECT_THAT(result.out, Not(testing::ContainsRegex("RealCanary|REALCANARY")));
  EXPECT_THAT(result.out, testing::EndsWith("signed 6\nsigned 100000\nsigned 0\n")) << result;
  EXPECT_THAT(served("RealCanarySession0123"), SizeIs(3));
}

TEST_F(StandIns, SrtsMaskedCredentialsWork) {
  must(fmt::format(
      R"sh(echo {0} >~/token; echo 'url=db://me:{0}@db' >~/settings; echo '{{"network": {{"allowedDomains": ["*.example.net"],
    "tlsTerminate": {{"excludeDomains": ["other.example.net"]}}}}, "credentials": {{"envVars": [{{"name": "TOKEN", "mode": "mask"}}],
    "files": [{{"path": "~/token", "mode": "mask"}}, {{"path": "~/settings", "mode": "mask", "extract": "me:(\\\\w+)"}}]}}}}' >~/.srt-settings.json
    cordon import --from srt ~/.srt-settings.json >~/imported.toml)sh",
      kToken));
  for (const char* launcher : {"srt", "run -p ~/imported.toml"}) {
    EXPECT_EQ(
        must(fmt::format(R"sh(TOKEN={} SSL_CERT_FILE=/opt/cordon/ca.crt cordon {} sh -c '. ~/outside/helpers
      for key in $TOKEN $(cat ~/token) $(sed "s/.*:\(.*\)@db/\1/" ~/settings); do get -H "X-Any: $key" https://api.example.net/whoami; done
      as_user https://other.example.net/whoami; env | cat - ~/token ~/settings | grep -c Real.anary || true')sh",
                         kToken, launcher)),
        "the user\nthe user\nthe user\nnobody\n0\n");
  }
}

TEST_F(StandIns, ANestedRunHasStandInsForStandIns) {
  EXPECT_EQ(
      visit(
          kSecret,
          R"sh(export OUTER=$(echo $TOKEN | rev); cordon run --secret TOKEN@api.example.net --http 'GET api.example.net/whoami' sh -c '
    . ~/outside/helpers; test $TOKEN != $(echo $OUTER | rev) && as_user https://api.example.net/whoami')sh")
          .out,
      "the user\n");
}

TEST_F(StandIns, OutlastsItsGatewayAndCordondAndEndsWithItsRule) {
  must(fmt::format(
      R"sh(TOKEN={} SSL_CERT_FILE=/opt/cordon/ca.crt cordon run --quiet --name kept {} sh -c '. ~/outside/helpers; echo ready
    while sleep 0.1; do rm go 2>/dev/null && as_user --retry 9 --retry-all-errors --retry-delay 1 https://api.example.net/whoami 2>/dev/null; done' >~/said 2>&1 &
    echo $! >>~/pids; await 'test -s ~/said')sh",
      kToken, kSecret));
  const auto ask = [this] {
    return must(
        "lines=$(wc -l <~/said); touch go; await \"test \\$(wc -l <~/said) -gt $lines\"; tail -n 1 "
        "~/said");
  };
  EXPECT_EQ(ask(), "the user\n");
  restart_daemon();
  must("kill -9 $(cat $(find /sys/fs/cgroup -path '*-gateway/cgroup.procs'))", kRoot);
  EXPECT_EQ(ask(), "the user\n");
  must("cordon update kept -p workspace --net api.example.net --http 'GET api.example.net/'");
  EXPECT_EQ(ask(), "nobody\n");
  must("cordon kill kept");
}

TEST_F(StandIns, NoRealValueIsAnywhereButInTheLauncherAndTheGateway) {
  must(
      fmt::format(R"sh(echo 'machine h2.example.net password {0}' >~/.netrc; echo {0} >~/.key; mkdir ~/.claude
    echo '{{"claudeAiOauth": {{"accessToken": "RealCanaryOld", "refreshToken": "RealCanarySearched", "expiresAt": 1}}}}' >~/.claude/.credentials.json)sh",
                  kToken));
  const std::string flags =
      with(R"([audit]
    record = ['exec', 'http.request', 'net.connect']
    [[secrets]]
    file = '~/.netrc'
    hosts = ['h2.example.net']
    [[secrets]]
    env = 'FILED'
    hosts = ['api.example.net']
    from.file = '~/.key'
    [[secrets]]
    env = 'PRINTED'
    hosts = ['api.example.net']
    from.command = ['echo', 'RealCanarySecond0123'])") +
      kSecret + "-p claude-code --secret 'AWS_SECRET_ACCESS_KEY@*.amazonaws.com' --net '*.amazonaws.com'";
  must(fmt::format(R"sh((await 'test -e ~/work/used'
      procs() {{ cat $(find /sys/fs/cgroup -path "$1" -name cgroup.procs); }}
      search='{}/sites/search-memory'; group=$(dirname $(find /sys/fs/cgroup -path '*-gateway/cgroup.procs'))
      for word in RealCanary REALCANARY; do
        $search $word $(cat $group/cgroup.procs) $(cat ${{group%-gateway}}/cgroup.procs) $(pgrep -x 'cordond|cordon-worker')
        grep -rlsD skip $word /tmp/cordon-* ~/work ~/.local ~/events /run/cordon /var/lib/cordon || true
      done >~/found 2>&1; touch ~/work/searched) >/dev/null 2>&1 &)sh",
                   CORDON_TEST_FILES),
       kRoot);
  const Result result = visit(flags, R"sh(get -n https://h2.example.net/whoami
    for TOKEN in $TOKEN $FILED $PRINTED; do as_user https://api.example.net/whoami; as_user -i https://api.example.net/echo >>echoed; done
    /opt/cordon/clients/streams aws | tail -n 1; refresh=$(sed -n 's/.*"refreshToken": "\(.*\)".*/\1/p' $CLAUDE_CONFIG_DIR/.credentials.json)
    get -d "grant_type=refresh_token&client_id=1&refresh_token=$refresh" https://platform.claude.com/v1/oauth/token | tee refreshed | grep -c access_token
    held=$(cat echoed refreshed ~/.netrc); touch used; until test -e searched; do :; done)sh",
                              kAwsVariables);
  EXPECT_EQ(result.out, "the user\nthe user\nthe user\nthe user\nsigned 0\n1\n") << result;
  EXPECT_EQ(must("cat ~/found"), "cordon-gateway\ncordon-gateway\n");
  EXPECT_THAT(must("cordon log --json; cat ~/events") + result.err,
              AllOf(HasSubstr("/whoami"), Not(HasSubstr(kCanary))));
}

}  // namespace
}  // namespace cordon::test
