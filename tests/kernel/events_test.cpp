

#include "machine.h"

namespace cordon::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Events : public Enforcing {};

TEST_F(Events, CarryEveryField) {
  const Result result = sh("cordon run --events ~/events cat ~/.ssh/id");
  ASSERT_EQ(events().size(), 1U) << result;
  EXPECT_THAT(
      events()[0].text,
      testing::MatchesRegex(
          R"(\{"version":1,"time":"20[0-9-]{8}T[0-9:]{8}\.[0-9]{6}Z","host":"[^"]+","sandbox":"cat-1",)"
          R"("sandbox_id":"[0-9a-f]{16}","seq":1,"decision":"deny","op":"file.read","target":")" +
          home_ +
          R"(/\.ssh/id","layer":"run","rule":"preset credentials:[0-9]+ files\.deny ~/\.ssh",)"
          R"("pid":[0-9]+,"ppid":[0-9]+,"uid":2001,"exe":"/usr/bin/cat","count":1\})"));
}

TEST_F(Events, OfAProgramCarryItsArguments) {
  must("cp /bin/true ~/.ssh/tool");
  EXPECT_EQ(confined("", "~/.ssh/tool one '' 'two words'").status, 126);
  EXPECT_THAT(events().at(0).text, HasSubstr(R"(/.ssh/tool","one","","two words"])"));
}

TEST_F(Events, AreFoldedOnStandardErrorAndSummedUp) {
  const Result result = confined("", "probe hammer 1 50 ~/.ssh/id");
  const std::string key = home_ + "/.ssh/id";
  EXPECT_THAT(result.err, testing::MatchesRegex("cordon: refused file.read " + key +
                                                " [^\n]*\ncordon: refused 50 operations\n  file.read " + key +
                                                " x50\n      allow with --read " + key + "\n"));
  EXPECT_EQ(confined("--quiet", "probe hammer 1 50 ~/.ssh/id").err, "");
}

TEST_F(Events, WarnInsteadOfOfferingDockersSocket) {
  must("probe serve unix ~/docker.sock >>~/pids");
  EXPECT_THAT(confined("", "probe talk unix ~/docker.sock").err,
              testing::AllOf(HasSubstr("gives away the host"), Not(HasSubstr("--unix"))));
}

TEST_F(Events, KeepHostileNamesInert) {
  must(R"sh(printf 'a\nb\033[31m\377' >name; echo secret >~/.ssh/"$(cat name)")sh");
  const Result result = confined("", R"sh(cat ~/.ssh/"$(cat name)" 2>/dev/null)sh");
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr(R"(a\nb\x1b[31m\xff)"), Not(HasSubstr("\033")),
                                         Not(HasSubstr("\377"))));
  EXPECT_THAT(events(),
              testing::ElementsAre(IsEvent("deny", "file.read", home_ + "/.ssh/a\nb\033[31m\ufffd")));
  const std::string flag = result.err.substr(result.err.find("--read"));
  must("cat >again <<'END'\ncordon run " + flag.substr(0, flag.find('\n')) +
       " sh -c 'cat ~/.ssh/\"$(cat name)\"'\nEND\nbash again | grep secret");
}

TEST_F(Events, TheCommandCannotChangeOrRedirectTheirFile) {
  EXPECT_NE(sh("cordon run --events log sh -c 'echo forged >log || rm log'").status, 0);
  EXPECT_THAT(events("work/log"), testing::ElementsAre(IsEvent("deny", "file.write", testing::_),
                                                       IsEvent("deny", "file.remove", testing::_)));
  works("rm log; ln -s ~/outside/file log");
  EXPECT_EQ(sh("cordon run --events log true").status, 125);
  EXPECT_EQ(must("cat ~/outside/file"), "original\n");
  must("ln -s outside/file ~/link; cordon run --events ~/link true; test ! -s ~/outside/file");
  EXPECT_THAT(sh("cordon run --quiet --events /dev/stderr cat ~/.ssh/id").err,
              HasSubstr(R"("op":"file.read")"));
}

TEST_F(Events, AFloodIsCountedExactlyAndHidesNoOtherSandbox) {
  must(R"sh(
    cordon tail --json >~/stalled 2>~/ready & echo $! >>~/pids; await 'test -s ~/ready'; kill -STOP $!
    cordon run --quiet --events ~/flood sh -c 'touch up; exec probe hammer 6 10000 ~/.ssh/id' >opened &
    await 'test -e up'
    fails cordon run --events ~/events cat ~/.ssh/id
    wait $!; test $(cat opened) = 0)sh");
  EXPECT_THAT(events(), testing::ElementsAre(IsEvent("deny", "file.read", home_ + "/.ssh/id")));
  EXPECT_EQ(total("flood"), 60000U);
}

TEST_F(Events, TailShowsOnlyWhatItsUserAndNameSelect) {
  const std::string start = " 2>>/tmp/tails & echo $! >>/tmp/tail-ids";
  must(
      "install -m 666 /dev/null /tmp/tails; install -m 666 /dev/null /tmp/tail-ids; cordon tail --json "
      ">~/all" +
          start,
      kRoot);
  must("cordon tail --json >/tmp/others-tail" + start, kOtherUser);
  must("cordon tail --json second >~/named" + start);
  must(R"sh(
    await 'test $(wc -l </tmp/tails) = 3'; cat /tmp/tail-ids >>~/pids
    fails cordon run --name first cat ~/.ssh/id; fails cordon run --name second cat ~/.ssh/id
    await 'grep second ~/all | grep -q sandbox.end && grep -q sandbox.end ~/named'; test ! -s /tmp/others-tail)sh");
  EXPECT_EQ(total("all"), 2U);
  EXPECT_THAT(
      events("named"),
      testing::AllOf(testing::SizeIs(3),
                     testing::Each(testing::Field(&Logged::text, ContainsRegex(R"("sandbox":"second")")))));
}

}  // namespace
}  // namespace cordon::test
