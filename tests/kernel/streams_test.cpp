// What passes through a gateway that decrypts: streams, large bodies, and peers that misbehave.
#include <fmt/core.h>

#include "sites.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Streams : public Sites {
 protected:
  [[nodiscard]] std::string output_of(const std::string& script) const {
    return visit("--secret 'TOKEN@*.example.net' --net '*.example.net'",
                 "PATH=/opt/cordon/clients:$PATH; " + script)
        .out;
  }

  // The most that the gateway has held, in kB, once the script has run.
  [[nodiscard]] std::pair<std::string, int> with_peak(const std::string& script) const {
    must(R"sh((for second in $(seq 3000); do ! test -e ~/work/done || break; sleep 1; done
      awk '/VmHWM/ { print $2 }' /proc/$(cat $(find /sys/fs/cgroup -path '*-gateway/cgroup.procs'))/status >~/peak; touch ~/work/measured) >/dev/null 2>&1 &)sh",
         kRoot);
    std::string output = output_of(script + "; touch done; until test -e measured; do sleep 0.1; done");
    return {std::move(output), std::stoi(must("cat ~/peak"))};
  }

  // `client` is followed by the first name of a host.
  void pass_megabytes(const char* client, int megabytes) const {
    const auto [output, peak] = with_peak(fmt::format(R"sh(
      head -c {1}M /dev/zero | {0}.example.net/sink --max-time 3000 -T -; {0}.example.net/zeros?megabytes={1} --max-time 3000 | wc -c)sh",
                                                      client, megabytes));
    EXPECT_EQ(output, fmt::format("{0}\n{0}\n", int64_t{megabytes} << 20));
    EXPECT_LT(peak, 32 << 10);
    must("rm done measured");
  }
};

TEST_F(Streams, EachEventArrivesBeforeTheNextIsSent) {
  for (const char* host : {"api.example.net", "h2.example.net"}) {
    EXPECT_EQ(
        output_of(fmt::format("streams events {0} data:%25d%0A%0A; streams events {0} word%25d%0A", host)),
        "data:0\n\ndata:1\n\ndata:2\n\n\nword0\nword1\nword2\n\n");
  }
}

TEST_F(Streams, AWebSocketWorksAndIsScrubbedAcrossFrames) {
  EXPECT_EQ(output_of("streams websocket api.example.net; streams websocket h2.example.net"),
            "True\none\ntwo\nTrue\none\ntwo\n");
  EXPECT_THAT(served(kToken), SizeIs(2));
}

TEST_F(Streams, AGrantToReadOpensNoWebSocket) {
  const std::string script =
      "status -H 'Connection: Upgrade' -H 'Upgrade: websocket' --http1.1 https://api.example.net/a";
  EXPECT_EQ(visit("--http 'GET api.example.net/**'", script).out, "403 ");
  EXPECT_EQ(visit("--http 'GET,POST api.example.net/**'", script).out, "200 ");
}

TEST_F(Streams, AWebSocketThatIsRefusedIsToldAtOnce) {
  EXPECT_THAT(visit("--secret TOKEN@api.example.net --http 'GET api.example.net/other'",
                    "/opt/cordon/clients/streams websocket api.example.net")
                  .out,
              HasSubstr("HTTP 403"));
  EXPECT_THAT(served(), IsEmpty());
}

TEST_F(Streams, GrpcWorksInBothDirectionsWithItsTrailers) {
  must("ip netns exec internet '" CORDON_TEST_FILES
       "/sites/grpc-echo' >/dev/null 2>&1 & echo $! >>~/pids; "
       "await 'ip netns exec internet ss -Hltn | grep -q :50051'",
       kRoot);
  EXPECT_EQ(output_of("streams chat grpc.example.net"), "True\none\ntwo\n[] OK True\n");
}

TEST_F(Streams, AClientThatExpectsToContinueIsTold) {
  EXPECT_EQ(output_of(R"sh(for version in --http1.1 --http2; do for host in api h2; do
      as_user $version -i -H 'Expect: 100-continue' --expect100-timeout 200 -d four https://$host.example.net/sink | grep -cE '^HTTP/[12.]* 100|^4$'
    done; done; as_user -I https://h2.example.net/a | grep -i length; as_user --http1.0 https://api.example.net/zeros?megabytes=1 | wc -c)sh"),
            "2\n2\n2\n2\ncontent-length: 8\r\n1048576\n");
}

TEST_F(Streams, ABodyLargerThanTheGatewaysMemoryPasses) {
  pass_megabytes("as_user --http1.1 https://api", 40);
  pass_megabytes("as_user --http2 https://h2", 40);
}
// It is judged and scrubbed alike, but not encrypted, which would take an hour in emulation.
TEST_F(Streams, ABodyOfSeveralGigabytesPasses) {
  const auto usual = std::exchange(script_patience, std::chrono::minutes(50));
  pass_megabytes("get http://api", 4200);
  script_patience = usual;
}

TEST_F(Streams, AServerThatDiesIsAnErrorForThatRequestAlone) {
  EXPECT_THAT(
      output_of(R"sh(for version in --http1.1 --http2; do at=https://api.example.net
      get $version $at/die $at/next; get $version "$at/die?midway=1" >/dev/null 2>&1 || echo cut short; done)sh"),
      testing::MatchesRegex(
          "(Cordon's gateway got no answer from api.example.net: it hung up\nGET /next\ncut short\n){2}"));
}

TEST_F(Streams, AThousandSlowClientsHoldNobodyUp) {
  const auto [output, peak] = with_peak("streams slow h2.example.net 1000");
  EXPECT_EQ(output, "GET /still\nclosed\n");
  EXPECT_LT(peak, 128 << 10);
}

}  // namespace
}  // namespace cordon::test
