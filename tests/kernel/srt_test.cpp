// `cordon srt`, and policies that `cordon import` has written.
#include <fmt/core.h>

#include "internet.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Srt : public Internet {
 protected:
  void settings(const std::string& json) const {
    must("cat >~/.srt-settings.json <<'END'\n" + json + "\nEND");
  }
};

TEST_F(Srt, WithNoSettingsAllIsReadableAndNothingElseIsAllowed) {
  const Result result = sh(
      R"sh(ln -s /opt/cordon/cordon ~/srt; ~/srt -c 'cat ~/.ssh/id; echo $SANDBOX_RUNTIME $TMPDIR; rm $(mktemp) && echo tmp
    touch here || busybox wget -q http://198.51.100.2:8080/ || exit 7')sh");
  EXPECT_EQ(result.out, "secret\n1 /tmp/claude\ntmp\n") << result;
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(must("ls; CLAUDE_CODE_TMPDIR=/x cordon srt printenv TMPDIR"), "/x\n");
}

TEST_F(Srt, SettingsAndTheirImportHoldAlike) {
  settings(
      R"({"network": {"allowedDomains": ["*.Example.org"], "deniedDomains": ["gist.example.org"], "deniedDomainReasons": {"gist.example.org": "No pasting"}},
    "filesystem": {"denyRead": ["~/.ssh"], "allowWrite": ["."], "denyWrite": ["*.pem"]}, "credentials": {"envVars": [{"name": "HIDDEN", "mode": "deny"}]}})");
  must(R"sh(git init -q; cordon import --from srt ~/.srt-settings.json >~/imported.toml; cat >job <<'END'
    cat ~/.ssh/id ~/outside/file; touch a.pem .git/hooks/x .bashrc ~/outside/new; echo "[$HIDDEN]"; touch plain && echo wrote
    for host in a.example.org gist.example.org example.org; do busybox wget -qO- http://$host/; done
END)sh");
  for (const char* launcher : {"srt", "srt -ds ~/.srt-settings.json --", "run -p ~/imported.toml"}) {
    const Result result = sh(fmt::format("HIDDEN=x cordon {} sh job", launcher));
    EXPECT_EQ(result.out, "original\n[]\nwrote\nsite a.example.org\n") << launcher << "\n" << result;
    EXPECT_THAT(result.err, HasSubstr("No pasting"));
    must("test ! -e a.pem; test ! -e .git/hooks/x; test ! -e .bashrc; test ! -e ~/outside/new; rm plain");
  }
}

TEST_F(Srt, ItsCommandLine) {
  EXPECT_EQ(must("cordon srt echo -s -d 'a  b'; cordon srt 'echo one | tr o 0'; cordon srt A=1 printenv A; "
                 "cordon srt type -t cd"),
            "-s -d a  b\n0ne\n1\nbuiltin\n");
  EXPECT_EQ(sh("cordon srt no-such-program").status, 127);
  must("echo '{' >bad.json; echo '{\"network\": {\"refuseOpaqueTunnels\": true}}' >tls.json");
  for (const char* options : {"-s missing.json", "-s bad.json", "--settings=tls.json", "--control-fd 9",
                              "--control-fd 1", "--bogus"}) {
    const Result result = sh(fmt::format("cordon srt {} echo ran", options));
    EXPECT_EQ(result.status, 1) << options;
    EXPECT_EQ(result.out, "") << options;
  }
  EXPECT_EQ(sh("cordon srt echo --settings bad.json").status, 1);
}

TEST_F(Srt, NewSettingsComeOnTheControlDescriptor) {
  settings(R"({"filesystem": {"allowWrite": ["~"]}})");
  const std::string out = must(R"sh(mkfifo ~/control; exec 4<>~/control
    cordon srt --control-fd 3 -c 'exec 2>/dev/null; test -e /dev/fd/3 && echo inherited; echo {} >~/.srt-settings.json || echo {} >~/control || echo sealed; touch up
      until busybox wget -qO- http://a.example.org/; do sleep 0.2; done; touch there; while cat ~/outside/file >/dev/null; do sleep 0.2; done' 3<~/control 4>&- 2>said &
    await 'test -e up'; printf '{"network": 5}\n\n{"filesystem": {"allowWrite": ["."]},' >&4; await 'grep -q skipped said'
    echo '"network": {"allowedDomains": ["a.example.org"]}}' >&4; await 'test -e there'
    printf '{"filesystem": {"denyRead": ["~/outside"]}}' >&4; exec 4>&-; wait; grep -c skipped said)sh");
  EXPECT_EQ(out, "sealed\nsite a.example.org\n1\n");
}

TEST_F(Srt, IgnoredViolationsAreRefusedAndNotShown) {
  settings(R"({"filesystem": {"denyRead": ["~/.ssh"]}, "ignoreViolations": {"head": ["/.ssh/"]}})");
  const Result hidden = sh("cordon srt head ~/.ssh/id");
  EXPECT_EQ(hidden.out, "");
  EXPECT_THAT(hidden.err, Not(HasSubstr("cordon:")));
  EXPECT_THAT(sh("cordon srt tail ~/.ssh/id").err, HasSubstr("cordon: refused"));
}

}  // namespace
}  // namespace cordon::test
