// Real engines, with cordon-runc as their runtime. These need systemd.
#include <fstream>

#include "sites.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kSetUpEngines = "files='" CORDON_TEST_FILES "' build='" CORDON_BUILD R"sh('
"$files/containers/install-engines"
ln -s /opt/cordon/cordon-runc /opt/cordon/cordon-crun /usr/bin
ip -n internet route replace default via 198.51.100.1
cat /opt/cordon/ca.crt >>/etc/ssl/certs/ca-certificates.crt
cp "$build/images/agent.tar" "$build/images/small.tar" /run
systemctl start dbus.socket dbus.service
podman load -i /run/agent.tar
)sh";

constexpr const char* kPolicy = R"(extends = ['container-offline']
files.deny = ['/etc/secret', '/work/private']
network.allow = ['example.com:80'])";

constexpr const char* kAttempts =
    R"sh('cat /etc/secret /work/private /work/public 2>/dev/null; chmod 600 /etc/passwd
  for host in example.com evil.test; do curl -4fs -m 60 -o /dev/null $host && echo $host; done; true')sh";
constexpr const char* kConfined = "public\nexample.com\n";
constexpr const char* kFree = "image-secret\nprivate\npublic\nexample.com\nevil.test\n";

class Engines : public Sites {
 protected:
  void SetUp() override {
    Sites::SetUp();
    static const Result prepared = sh(std::string("set -e; ") + kSetUpEngines, kRoot);
    ASSERT_EQ(prepared.status, 0) << prepared;
    must("mkdir /etc/cordon/containers.d", kRoot);
    put("containers.d/default.toml", "extends = ['container']");
    put("containers.d/agent.toml", kPolicy);
    put("containers.d/broken.toml", "files.denny = []");
    must("echo private >private; echo public >public");
  }

  void TearDown() override {
    must(
        "await 'test -z \"$(find /run/cordon/containers /run/user/*/cordon/containers -mindepth 2 "
        "2>/dev/null)\"'",
        kRoot);
    Sites::TearDown();
  }

  // `engine` is a command like podman. `choose` gives it the option for a policy.
  void try_out(const std::string& engine, const std::function<std::string(const char*)>& choose,
               const User& user) const {
    const auto run = [&](const char* policy, const std::string& rest) {
      return fmt::format("{} run {} -v ~/work:/work {}", engine, choose(policy), rest);
    };
    EXPECT_EQ(must(run("default", fmt::format("--rm localhost/agent:1 sh -c {}", kAttempts)), user), kFree);
    EXPECT_EQ(must(run("agent", fmt::format("--rm localhost/agent:1 sh -c {}", kAttempts)), user), kConfined);
    const Result broken = sh(run("broken", "--rm localhost/agent:1 touch /work/ran"), user);
    EXPECT_THAT(broken.err, HasSubstr("broken.toml:1: unknown key"));
    must("test ! -e ran");

    must(run("agent", "-d --name web -p 8088:80 localhost/agent:1 httpd -f -h /work"), user);
    for (int start = 0; start < 2; start++) {
      EXPECT_EQ(
          must("await 'curl -fs 127.0.0.1:8088/public'; curl -fs 127.0.0.1:8088/private || echo refused"),
          "public\nrefused\n");
      EXPECT_EQ(must(fmt::format("{} exec web sh -c {}", engine, kAttempts), user), kConfined);
      EXPECT_THAT(must("cordon ps", user),
                  AllOf(HasSubstr("\nweb "), HasSubstr("(localhost/agent:1) httpd")));
      if (start == 0) must(engine + " restart -t 0 web", user);
    }
    EXPECT_THAT(must(engine + " exec -t web sh -c 'ls -d /work >/dev/tty'", user), HasSubstr("/work"));
    EXPECT_THAT(sh(engine + " exec --privileged web touch /work/ran", user).status, Not(0));
    put("containers.d/agent.toml", "extends = ['container']");
    must("test ! -e ran; cordon reload", kRoot);
    EXPECT_EQ(must(fmt::format("{} exec web sh -c {}", engine, kAttempts), user), kFree);
    must(fmt::format("{0} kill web; {0} rm -f web", engine), user);
    put("containers.d/agent.toml", kPolicy);
    EXPECT_THAT(logged("--container web --image agent", user),
                Contains(IsEvent("deny", "file.read", "/work/private")));
    // The runtime's own steps cause no refusal.
    for (const Logged& event : logged("--decision deny", user)) {
      if (event.quiet) continue;
      EXPECT_THAT(event.target, testing::AnyOf("/etc/secret", "/work/private", "evil.test")) << event;
    }
  }

  static std::string annotation(const char* policy) {
    return fmt::format("--annotation cordon.policy={}", policy);
  }
};

TEST_F(Engines, PodmanWithRunc) { try_out("podman --runtime /usr/bin/cordon-runc", annotation, kRoot); }

TEST_F(Engines, PodmanWithCrun) { try_out("podman --runtime /usr/bin/cordon-crun", annotation, kRoot); }

TEST_F(Engines, PodmanWithANewerRunc) {
  must("ln -s '" CORDON_BUILD "/newer-runtimes/bin/runc' /usr/local/sbin", kRoot);
  try_out("podman --runtime /usr/bin/cordon-runc", annotation, kRoot);
  must("rm /usr/local/sbin/runc", kRoot);
}

TEST_F(Engines, RootlessPodman) {
  must(R"sh(echo tester:100000:65536 | tee /etc/subuid >/etc/subgid; modprobe tun; chmod 666 /dev/net/tun
    install -d -o tester /var/lib/layers/tester; systemctl start user@2001.service)sh",
       kRoot);
  // The tests' shell is in no session of the user's, so that manager starts the engine.
  std::ofstream(home_ + "/outside/rootless")
      << "#!/bin/sh\nexport XDG_RUNTIME_DIR=/run/user/2001\n"
         "exec systemd-run --user --quiet --pipe --wait --collect -p KillMode=process -E "
         "XDG_DATA_HOME=/var/lib/layers/tester podman \"$@\"\n";
  must("chmod +x ~/outside/rootless", kRoot);
  must("rootless load -i /run/agent.tar");
  try_out("rootless --runtime /usr/bin/cordon-crun", annotation, kUser);
  try_out("rootless --runtime /usr/bin/cordon-runc", annotation, kUser);
  // Its user could move sudo into its cgroup, and must not get to filter what that sends.
  must("rootless --runtime /usr/bin/cordon-crun run -d --name trap " + annotation("agent") +
       " localhost/agent:1 sleep 1000");
  EXPECT_EQ(must(R"sh(cgroup=$(cut -d : -f 3 /proc/$(pgrep -fx 'sleep 1000')/cgroup)
    echo $$ >/sys/fs/cgroup$cgroup/cgroup.procs; curl -4fs -m 60 -o /dev/null evil.test && echo reached)sh",
                 kRoot),
            "reached\n");
  must("rootless rm -f -t 0 trap");
  EXPECT_THAT(sh("rootless --runtime /usr/bin/cordon-crun run --rm --pid host localhost/agent:1 true").err,
              HasSubstr("a pid namespace of its own"));
  EXPECT_THAT(
      sh("rootless --runtime /usr/bin/cordon-crun --cgroup-manager cgroupfs run --rm localhost/agent:1 true")
          .err,
      HasSubstr("to itself"));
}

TEST_F(Engines, Docker) {
  must(
      R"sh(mkdir -p /etc/docker; runtime() { printf '"%s": {"path": "/usr/bin/cordon-runc", "runtimeArgs": ["--policy=%s"]}' $1 $1; }
    echo "{\"runtimes\": {$(runtime agent), $(runtime broken), \"default\": {\"path\": \"/usr/bin/cordon-runc\"}}}" >/etc/docker/daemon.json
    dockerd >/srv/docker.log 2>&1 & echo $! >/run/dockerd.pid
    await 'test -S /run/docker.sock'; docker load -i /run/agent.tar; docker network create own)sh",
      kRoot);
  // The VM cannot load AppArmor's profiles.
  const auto runtime = [](const char* name) {
    return fmt::format("--security-opt apparmor=unconfined --runtime {}", name);
  };
  // A network of its own has Docker's name server.
  try_out(
      "docker", [&](const char* policy) { return runtime(policy) + " --network own"; }, kRoot);
  EXPECT_EQ(must(fmt::format("docker run --rm {} -v ~/work:/work localhost/agent:1 sh -c {}",
                             runtime("agent"), kAttempts),
                 kRoot),
            kConfined);
  EXPECT_THAT(sh("docker run --rm --runtime agent --privileged localhost/agent:1 true", kRoot).err,
              HasSubstr("no policy can hold"));
  must("kill $(cat /run/dockerd.pid); await '! test -e /run/docker.pid'; iptables -P FORWARD ACCEPT", kRoot);
}

TEST_F(Engines, Containerd) {
  must(
      "containerd >/srv/containerd.log 2>&1 & echo $! >>~/pids; ctr --connect-timeout 2m images import "
      "/run/agent.tar",
      kRoot);
  const std::string run =
      "ctr run --rm --net-host --runc-binary cordon-runc --mount "
      "type=bind,src=$HOME/work,dst=/work,options=rbind ";
  EXPECT_EQ(must(fmt::format("{} localhost/agent:1 one sh -c {}", run, kAttempts), kRoot), kFree);
  EXPECT_EQ(
      must(fmt::format("{} {} localhost/agent:1 two sh -c {}", run, annotation("agent"), kAttempts), kRoot),
      kConfined);
  must(kKillDaemon, kRoot);
  EXPECT_THAT(sh(run + "localhost/agent:1 three touch /work/ran", kRoot).err,
              HasSubstr("cordond is not running"));
  must("test ! -e ran; cordon ps", kRoot);
}

TEST_F(Engines, APodsContainersEachHaveTheirPolicy) {
  const std::string podman = "podman --runtime /usr/bin/cordon-crun ";
  must(podman + "pod create --name pair; " + podman +
           "run -d --pod pair -v ~/work:/work localhost/agent:1 httpd -f -h /work",
       kRoot);
  const std::string fetch = " localhost/agent:1 sh -c 'curl -fs 127.0.0.1/public || echo refused'";
  EXPECT_EQ(must(podman + "run --rm --pod pair" + fetch, kRoot), "public\n");
  EXPECT_EQ(must(podman + "run --rm --pod pair " + annotation("agent") + fetch, kRoot), "refused\n");
  EXPECT_THAT(must("cordon log --op sandbox.start", kRoot), HasSubstr("(pause)"));
  must(podman + "pod rm -f -t 0 pair", kRoot);
}

TEST_F(Engines, OrdinaryServersRunUnchanged) {
  // Each starts as root, changes its user, and has its package's own settings.
  const std::string script =
      R"sh(set -e; useradd -m guest; su guest -c 'id -un'; dpkg-reconfigure -f noninteractive tzdata 2>/dev/null
    service nginx start >/dev/null; curl -fs localhost | grep -c '<h1>Welcome'
    service redis-server start >/dev/null; redis-cli set key value; redis-cli save
    service postgresql start >/dev/null; su postgres -c 'cd; psql -Atc "create table t as select 1" -c "table t"')sh";
  std::ofstream(home_ + "/work/script") << script;
  EXPECT_EQ(must("podman --runtime /usr/bin/cordon-crun run --rm -v ~/work:/work --rootfs '" CORDON_BUILD
                 "/debian-servers:O' sh /work/script",
                 kRoot),
            "guest\n1\nOK\nOK\nSELECT 1\n1\n");
  for (const Logged& event : logged("--decision deny")) EXPECT_TRUE(event.quiet) << event;
}

TEST_F(Engines, TheAssistantsAgentsShareAVolumeAndNoKey) {
  const std::string example = "'" CORDON_TEST_FILES "/../../examples/nanoclaw'";
  must("install -m 644 " + example +
           "/*.toml /etc/cordon/containers.d; mkdir -p /etc/nanoclaw\n"
           "echo sk-ant-api03-RealCanaryKey0123456789 >/etc/nanoclaw/api-key",
       kRoot);
  std::ofstream(home_ + "/work/agent")
      << R"sh(cd /workspace/extra/team; echo $1 >$1/note; echo $1 >>common/visits
    cat family/note work/note common/visits 2>/dev/null; echo $ANTHROPIC_API_KEY >$1/key
    curl -sS -o /dev/null -w '%{http_code}\n' -H "x-api-key: $ANTHROPIC_API_KEY" -H 'content-type: application/json' \
      -d '{"model": "m", "messages": []}' https://api.anthropic.com/v1/messages)sh";
  const auto converse = [&](const char* group) {
    return must(fmt::format("{0}/start-agent {1} first localhost/agent:1 sh -c \"$(cat agent)\" - {1}",
                            example, group),
                kRoot);
  };
  EXPECT_EQ(converse("family"), "family\nfamily\n200\n");
  EXPECT_EQ(converse("work"), "work\nfamily\nwork\n200\n");
  EXPECT_EQ(converse("family"), "family\nfamily\nwork\nfamily\n200\n");
  EXPECT_THAT(must("cat team/*/key", kRoot), AllOf(HasSubstr("sk-ant-api03-"), Not(HasSubstr(kCanary))));
  EXPECT_THAT(logged("--container nanoclaw-work-first"),
              Contains(IsEvent("deny", "file.read", "/workspace/extra/team/family/note")));
}

}  // namespace
}  // namespace cordon::test
