// The Python and TypeScript packages, as they are installed. The cases are in packages/.
#include <fmt/core.h>

#include <gsl/util>

#include "daemon_fixture.h"
#include "sites.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;

constexpr const char* kPythonCases = "-B -W error -m unittest test_threads test_asyncio test_examples";

class Packages : public Sites {
 protected:
  void SetUp() override { unpack("built"); }

  void unpack(const char* kind) {
    Sites::SetUp();
    must(
        fmt::format(
            R"sh(test ! -e /opt/cordon/packages || exit 0; mkdir /opt/cordon/packages; cd /opt/cordon/packages
      tar -xf '{0}/installed-{1}.tar'; cp -r '{2}'/packages/* '{2}/../../examples' .; chmod -R a+rX .)sh",
            CORDON_BUILD, kind, CORDON_TEST_FILES),
        kRoot);
  }

  [[nodiscard]] Result call(const std::string& command) const {
    const auto restore = gsl::finally([usual = script_patience] { script_patience = usual; });
    script_patience = std::chrono::minutes(20);
    return sh(fmt::format(
        "P=/opt/cordon/packages; export CORDON_PROGRAM=/opt/cordon/cordon PYTHONPATH=$P:$P/python "
        "LANG=C.UTF-8 SSL_CERT_FILE=/opt/cordon/ca.crt TOKEN={}; {} 2>&1",
        kToken, command));
  }

  // `proof` shows that cases were run.
  void expect_success(const std::string& command, const char* proof) const {
    const Result result = call(command);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.out, HasSubstr(proof));
    must("await '! pgrep -x \"cordon(-cleanup|-anchor|-gateway)?\"'");
  }
};

TEST_F(Packages, Python) { expect_success(fmt::format("python3 {}", kPythonCases), "Ran 20 tests"); }

TEST_F(Packages, TypeScript) { expect_success("node --test-reporter tap $P/spawning.test.js", "# pass 7"); }

TEST_F(Packages, SrtsInterface) { expect_success("node --test-reporter tap $P/srt.test.js", "# pass 10"); }

TEST_F(Packages, WithoutCordondNothingRuns) {
  must(kKillDaemon, kRoot);
  const Result result =
      call("{ python3 -c 'import cordon; cordon.run([\"touch\", \"ran\"])'; node $P/unavailable.js; }");
  must("cordon doctor", kRoot);
  EXPECT_THAT(result.out, HasSubstr("Unavailable: cordond is not running\nStart it"));
  EXPECT_THAT(result.out, testing::EndsWith("Unavailable 125 1\n"));
  EXPECT_EQ(must("ls"), "");
  EXPECT_EQ(call("node $P/unavailable.js; ls").out, "0 0 0\nran\nwrapped\n");
}

// From git, and with the other runtimes.
class ClonedPackages : public Packages {
 protected:
  void SetUp() override {
    unpack("cloned");
    must("mkdir -p /opt/cordon/other; mountpoint -q /opt/cordon/other || mount --bind '" CORDON_BUILD
         "/other-runtimes' /opt/cordon/other",
         kRoot);
  }
};

TEST_F(ClonedPackages, TheOldestPython) {
  expect_success(fmt::format("/opt/cordon/other/bin/python3.10 {}", kPythonCases), "Ran 20 tests");
}

TEST_F(ClonedPackages, Bun) {
  expect_success(
      "/opt/cordon/other/node_modules/bun/bin/bun test --timeout 300000 $P/spawning.test.js $P/srt.test.js",
      " 17 pass");
}

TEST_F(ClonedPackages, TwoHundredAtOnceLeaveNothing) {
  expect_success("ulimit -n 4096; python3 -W error $P/many.py 200", "none left");
  expect_success("node $P/many.js 200", "none left");
}

}  // namespace
}  // namespace cordon::test
