// A container's gateway, secrets and questions, from a network namespace of its own.
#include "base/text.h"
#include "containers_fixture.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kDefineFetch =
    "fetch() { curl -sS -m 60 -o /dev/null \"$@\" 2>/dev/null && echo reached || echo refused; }\n";
constexpr const char* kWhoAmI =
    "curl -sS -m 60 -H \"Authorization: Bearer $TOKEN\" https://api.example.net/whoami";
constexpr const char* kTokenEntry = R"(
  [[secrets]]
  env = "TOKEN"
  hosts = ["api.example.net"]
  from = { file = "/home/t/work/token" })";

std::string with_fetch(const std::string& script) { return kDefineFetch + script; }

TEST_F(Containers, HostNamesHoldInItsOwnNetwork) {
  const std::string script = with_fetch(
      "fetch example.com; fetch evil.test; fetch -H 'Host: evil.test' example.com; fetch 198.51.100.3");
  define("extends = ['container']");
  EXPECT_EQ(run(script).out, "reached\nreached\nreached\nreached\n");
  define("");
  EXPECT_EQ(run(script).out, "refused\nrefused\nrefused\nrefused\n");
  define("network.allow = ['example.com:80']");
  start();
  EXPECT_EQ(exec(replace_all(script, "-sS", "-fsS")), "reached\nrefused\nrefused\nrefused\n");
  EXPECT_THAT(refusals(), Contains(IsEvent("deny", "net.resolve", "evil.test")));

  define("network.allow = ['evil.test:80']");
  restart_daemon();
  must("cordon reload", kRoot);
  EXPECT_EQ(exec(with_fetch("fetch example.com; fetch evil.test")), "refused\nreached\n");
}

TEST_F(Containers, ItCannotChooseWhereANameLeads) {
  define("network.allow = ['example.com:5432']");
  const std::string script =
      "echo 198.51.100.3 example.com 2>/dev/null >>/etc/hosts; echo nameserver 127.0.0.1 2>/dev/null "
      ">/etc/resolv.conf\n"
      "mv /etc /tmp/etc 2>/dev/null; cat /etc/hosts /etc/resolv.conf";
  EXPECT_EQ(run(script).out, "127.0.0.1 localhost\nnameserver 198.51.100.53\n");
}

TEST_F(Containers, VisitorsGetInAsListenSays) {
  must("echo page >index.html");
  const std::string visit =
      "await 'ip netns exec box ss -Hltn | grep -q :8080'; curl -s -m 3 10.9.0.2:8080 || echo kept out";
  define("");
  start("exec httpd -f -p 8080 -h /work");
  EXPECT_EQ(must(visit, kRoot), "page\n");
  define("extends = ['base']\nfiles.read = ['/work']");
  must("cordon reload", kRoot);
  EXPECT_EQ(must(visit, kRoot), "kept out\n");
}

TEST_F(Containers, ASecretIsUsedAndRenewedButNeverHeld) {
  must(fmt::format("echo {} >token", kToken));
  spec_["process"]["env"].push_back(std::string("TOKEN=") + kToken);
  define(std::string("http.allow = ['GET api.example.net/whoami']") + kTokenEntry);
  start();
  EXPECT_EQ(exec(kWhoAmI), "the user\n");
  EXPECT_THAT(exec("curl -sS -X POST https://api.example.net/whoami"), HasSubstr("refused the request POST"));
  EXPECT_THAT(served("POST"), IsEmpty());
  EXPECT_THAT(exec("env; cat /proc/1/environ /work/token"),
              AllOf(HasSubstr("TOKEN=ghp_"), HasSubstr("Permission denied"), Not(HasSubstr(kCanary))));
  must(fmt::format("fails grep -rq {} /run/cordon/containers /run/cordon/sandboxes ~/bundle", kCanary),
       kRoot);

  must("touch /srv/revoked", kRoot);
  EXPECT_EQ(exec(kWhoAmI), "nobody\n");
  must("echo RealCanarySecond >token; cordon reload", kRoot);
  EXPECT_EQ(exec(kWhoAmI), "the user\n");
  // With both gone, only a reload can bring the value back.
  restart_daemon("echo 1 >/sys/fs/cgroup/team/box-gateway/cgroup.kill");
  must("cordon reload", kRoot);
  EXPECT_EQ(exec(kWhoAmI), "the user\n");
  must("rm /srv/revoked", kRoot);
}

TEST_F(Containers, AQuestionHoldsEvenItsFirstProcess) {
  define("extends = ['base']\nfiles.write = ['/work']");
  must(
      R"sh(cordon tail --ask --json >~/asked 2>~/listening & echo $! >>~/pids; await 'grep -q watching ~/listening')sh",
      kRoot);
  start(with_fetch(
      "read -r key </app/key; echo $key >/work/read; fetch example.com >/work/fetched; exec sleep 1000"));
  const std::string answer = R"sh(await "grep -q '\"ask\".*$op' ~/asked"
    cordon answer "$(sed -n "s/.*\"ask\",\"id\":\"\([^\"]*\)\",\"op\":\"$op.*/\1/p" ~/asked | head -n 1)" allow; )sh";
  EXPECT_EQ(must("op=file.read; " + answer + "await 'test -s read'; cat read", kRoot), "layered\n");
  EXPECT_EQ(must("op=net.connect; " + answer + "await 'test -s fetched'; cat fetched", kRoot), "reached\n");
}

TEST_F(Containers, APolicyIsLearnedFromOne) {
  const std::string script = with_fetch(
      "fetch example.com; cat /app/key; echo >/work/made; cat /etc/secret 2>/dev/null || echo refused");
  define("extends = ['base']\nfiles.deny = ['/etc/secret']\naudit.only = true", "trial");
  spec_["annotations"]["cordon.policy"] = "trial";
  EXPECT_EQ(run(script).out, "reached\nlayered\nimage-secret\n");
  must(
      "await 'test -z \"$(ls /run/cordon/sandboxes)\"'; cordon learn --container box -o "
      "/etc/cordon/containers.d/learned.toml\n"
      "cordon check /etc/cordon/containers.d/learned.toml; rm made",
      kRoot);
  spec_["annotations"]["cordon.policy"] = "learned";
  EXPECT_EQ(run(script + "; fetch evil.test").out, "reached\nlayered\nrefused\nrefused\n");
  must("test -e made");
}

}  // namespace
}  // namespace cordon::test
