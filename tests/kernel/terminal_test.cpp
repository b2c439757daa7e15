#include <pty.h>

#include <array>
#include <csignal>

#include "base/io.h"
#include "base/process.h"
#include "machine.h"

namespace cordon::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// An interactive shell on a real terminal.
class Terminal : public Enforcing {
 protected:
  void SetUp() override {
    Enforcing::SetUp();
    int master = -1;
    shell_ = forkpty(&master, nullptr, nullptr, nullptr);
    if (shell_ == 0) {
      if (fchown(STDIN_FILENO, kUser.uid, kUser.uid) != 0) _exit(98);
      enter_account(kUser, home_);
      setenv("TERM", "dumb", 1);  // It answers no query.
      setenv("PS1", "ready> ", 1);
      execl("/bin/bash", "bash", "--norc", "--noediting", nullptr);
      _exit(98);
    }
    master_ = Fd(master);
    read_until("ready> ");
    type("stty -echo\n");
    read_until("ready> ");
  }

  void TearDown() override {
    master_.reset();
    kill(shell_, SIGHUP);
    wait_for_exit(shell_);
    Enforcing::TearDown();
  }

  void type(const std::string& keys) { write_all(master_.get(), keys, "the terminal"); }

  // Gives what was shown before the text.
  std::string read_until(const std::string& text) {
    std::array<char, 4096> buffer{};
    while (unread_.find(text) == std::string::npos) {
      const ssize_t count = wait_for(master_.get(), POLLIN, std::chrono::seconds(60))
                                ? read(master_.get(), buffer.data(), buffer.size())
                                : 0;
      if (count <= 0)
        throw std::runtime_error("the terminal never showed \"" + text + "\" after: " + unread_);
      unread_.append(buffer.data(), count);
    }
    std::string before = unread_.substr(0, unread_.find(text));
    unread_.erase(0, before.size() + text.size());
    return before;
  }

  std::string run(const std::string& line) {
    type(line + "\n");
    return read_until("ready> ");
  }

  pid_t shell_ = -1;
  Fd master_;
  std::string unread_;
};

TEST_F(Terminal, ControlCReachesTheHandlerOnce) {
  type(
      R"(cordon run sh -c 'trap "echo caught" INT; trap "exit 5" TERM; echo $PPID >launcher; echo up; while :; do sleep 0.1; done'; echo "status $?")"
      "\n");
  read_until("up");
  type("\003");
  read_until("caught");
  // The launcher passes signals on in order, so a second Ctrl-C would come before this.
  must("kill $(cat launcher)");
  EXPECT_THAT(read_until("status 5"), Not(HasSubstr("caught")));
}

TEST_F(Terminal, ControlZStopsAndFgContinues) {
  type("cordon run sh -c 'echo up; read a; echo got $a; exit 6'\n");
  read_until("up");
  type("\032");
  EXPECT_THAT(read_until("ready> "), HasSubstr("Stopped"));
  type("fg; echo status $?\n");
  read_until("exit 6'");
  type("word\n");
  read_until("got word");
  read_until("status 6");
}

TEST_F(Terminal, AProgramThatSuspendsItselfStopsTheJob) {
  EXPECT_THAT(run("cordon run sh -c 'kill -TSTP 0; echo back$((1+1))'"),
              testing::AllOf(HasSubstr("Stopped"), Not(HasSubstr("back2"))));
  EXPECT_THAT(run("fg"), testing::AllOf(HasSubstr("back2"), Not(HasSubstr("refused"))));
}

TEST_F(Terminal, AResizeReachesTheCommand) {
  type(R"(cordon run sh -c 'trap "stty size; exit" WINCH; echo up; while :; do sleep 0.1; done')"
       "\n");
  read_until("up");
  const winsize size{33, 77, 0, 0};
  ASSERT_EQ(ioctl(master_.get(), TIOCSWINSZ, &size), 0);
  read_until("33 77");
}

TEST_F(Terminal, ItsTerminalOpensButNoOther) {
  EXPECT_EQ(run("cordon run sh -c 'echo a >/dev/tty; echo b >$(tty)'"), "a\r\nb\r\n");
  must("ls /dev/pts/[0-9]* | tail -1 >name");
  EXPECT_NE(confined("", "echo intruder >$(cat name)").status, 0);
  must("echo welcome >$(cat name)");
  EXPECT_THAT(read_until("welcome"), Not(HasSubstr("intruder")));
}

TEST_F(Terminal, NothingCanBeTypedIntoIt) {
  must("f=/proc/sys/dev/tty/legacy_tiocsti; test ! -e $f || echo 1 >$f", kRoot);
  run("cordon run probe type $'touch typed\\n'");
  run("cordon run probe 32-type $'touch typed\\n'");
  run("true");
  EXPECT_NE(sh("test -e typed").status, 0);
  run("probe type $'touch typed\\n'");
  must("await 'test -e typed'");
  run("probe 32-type $'rm typed\\n'");
  must("await '! test -e typed'");
}

TEST_F(Terminal, ItsLineDisciplineCannotBeChanged) {
  EXPECT_THAT(run("cordon run probe discipline || echo failed"), HasSubstr("failed"));
  EXPECT_EQ(run("probe discipline || echo failed"), "");
}

TEST_F(Terminal, AnotherJobCannotBeJoinedAndStopped) {
  run("sleep 1000 & echo $! | tee job >>~/pids");
  EXPECT_THAT(run("cordon run probe read-from-group $(cat job)"), HasSubstr("process.change pid"));
  must("ps -o stat= -p $(cat job) | grep -q S");
  run("sh -c 'probe read-from-group $(cat job); true'");
  must("await 'ps -o stat= -p $(cat job) | grep -q T'");
}

TEST_F(Terminal, AShellInsideHasJobControl) {
  type("PS1='inner> ' cordon run bash --norc --noediting\n");
  read_until("inner> ");
  type("sh -c 'echo up >&2; read a; echo got $a' | cat\n");
  EXPECT_THAT(read_until("up"), Not(HasSubstr("cordon")));
  type("\032");
  EXPECT_THAT(read_until("inner> "), HasSubstr("Stopped"));
  type("fg\n");
  read_until("| cat");
  type("word\n");
  read_until("got word");
  read_until("inner> ");
  EXPECT_EQ(run("exit"), "exit\r\n");
}

TEST_F(Terminal, RefusalsAreShownLiveOnlyInCanonicalMode) {
  const std::string refuse =
      "cat ~/.ssh/id 2>/dev/null; until test -s ~/events; do sleep 0.1; done; sleep 0.5; echo later";
  type("cordon run --events ~/events sh -c '" + refuse + "'\n");
  EXPECT_THAT(read_until("later"), HasSubstr("file.read"));
  read_until("ready> ");
  type("cordon run --events ~/events sh -c 'stty -icanon; " + refuse + "; stty icanon'\n");
  EXPECT_EQ(read_until("later"), "");
  EXPECT_THAT(read_until("ready> "), HasSubstr("allow with --read"));
}

TEST_F(Terminal, AScriptGetsTheForegroundBack) {
  must("echo '\"$@\" probe seize-terminal; echo asking; read word; echo got $word' >script");
  type("sh script cordon run\n");
  read_until("asking");
  type("word\n");
  read_until("got word");
  read_until("ready> ");
  EXPECT_THAT(run("sh script"), HasSubstr("Stopped"));
}

TEST_F(Terminal, WhatIsLeftInItsQueueIsDropped) {
  const std::string wait =
      " sh -c 'echo up; until test -e go; do sleep 0.1; done; rm go; probe seize-terminal '$$";
  for (const auto& [launcher, is_kept] : {std::pair("cordon run", false), {"env", true}}) {
    type(launcher + wait + "\n");
    read_until("up");
    type("touch typed\n");
    must("touch go");
    read_until("ready> ");
    type("echo la''st\n");
    read_until("last");
    EXPECT_EQ(sh("test -e typed").status == 0, is_kept);
  }
}

TEST_F(Terminal, AJoinedCommandGetsAnotherWithJobControl) {
  hold("");
  const std::string own = run("tty");
  type("cordon exec held env PS1='inner> ' bash --norc --noediting\n");
  read_until("inner> ");
  // A shell that is in vfork() when its child is stopped does not stop itself.
  type("tty; echo reopened >/dev/stdout; sh -c 'echo u\"\"p; exec sleep 1000'\n");
  EXPECT_THAT(read_until("up"), testing::AllOf(Not(HasSubstr(own)), HasSubstr("reopened")));
  type("\032");
  EXPECT_THAT(read_until("inner> "), HasSubstr("Stopped"));
  const winsize size{33, 77, 0, 0};
  ASSERT_EQ(ioctl(master_.get(), TIOCSWINSZ, &size), 0);
  type("until stty size | grep 77; do sleep 0.1; done; kill -KILL $$\n");
  read_until("33 77");
  read_until("ready> ");
  EXPECT_THAT(run("echo $?; stty -a"), testing::AllOf(testing::StartsWith("137"), HasSubstr(" icanon")));
  stop();
}

TEST_F(Terminal, TailIsColoured) {
  type("TERM=xterm cordon tail\n");
  read_until("watching");
  EXPECT_EQ(sh("cordon run cat ~/.ssh/id").status, 1);
  EXPECT_THAT(read_until("file.read"), HasSubstr("\033[31mdeny"));
}

}  // namespace
}  // namespace cordon::test
