// A container's life under cordon-runc, and its files.
#include "base/io.h"
#include "base/process.h"
#include "containers_fixture.h"

namespace cordon::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kReadAppKey = "cat /app/key 2>/dev/null || echo refused";

class EachRuntime : public Containers, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Containers::SetUp();
    runtime_ = GetParam();
  }
};
INSTANTIATE_TEST_SUITE_P(Containers, EachRuntime, testing::Values("cordon-runc", "cordon-crun"),
                         [](const auto& named) { return std::string(named.param).substr(7); });

TEST_P(EachRuntime, TheFirstInstructionAndEachExecAreConfined) {
  define("");
  EXPECT_EQ(run(kReadAppKey).out, "layered\n");
  define("exec.deny = ['/usr/bin/busybox']");
  EXPECT_NE(run("touch /work/ran").status, 0);
  must("test ! -e ran");

  define("files.deny = ['/app/key']");
  start(fmt::format("({}) >/work/first; exec sleep 1000", kReadAppKey));
  EXPECT_EQ(exec(fmt::format("{}; cat /etc/secret", kReadAppKey)), "refused\nimage-secret\n");
  EXPECT_EQ(must("await 'test -s first'; cat first"), "refused\n");
  // An exec that passes cordon-runc by is in the same cgroup.
  EXPECT_EQ(must(fmt::format("{} exec box sh -c '{}'", runtime_.substr(7), kReadAppKey), kRoot), "refused\n");
  EXPECT_THAT(refusals(), testing::Each(testing::AnyOf(IsEvent("deny", "file.read", "/app/key"),
                                                       IsEvent("deny", "exec", "/usr/bin/busybox"))));
}

TEST_P(EachRuntime, AnExecCanReadAHostsFileThatItIsHanded) {
  define("");
  start();
  EXPECT_EQ(must(runtime_ + " exec box cat <~/outside/file | cat; stat -c %U ~/outside/file", kRoot),
            "original\ntester\n");
}

TEST_P(EachRuntime, RunPassesOnStatusAndSignals) {
  define("");
  EXPECT_EQ(run("exit 7").status, 7);
  prepare("trap 'exit 9' TERM; touch /work/up; while sleep 0.1; do :; done");
  EXPECT_EQ(sh(runtime_ + " run -b ~/bundle box & await 'test -e up'; kill $!; wait $!", kRoot).status, 9);
  prepare("sleep 1000");
  EXPECT_THAT(must(runtime_ + " run --detach -b ~/bundle box >/dev/null; cordon ps", kRoot),
              HasSubstr("box"));
  EXPECT_THAT(sh(runtime_ + " run -b ~/bundle box", kRoot).err, HasSubstr("exists already"));
  EXPECT_EQ(exec("echo still there"), "still there\n");
}

TEST_P(EachRuntime, AnAllowListWorksToo) {
  define("extends = ['base']\nfiles.write = ['/work']");
  start();
  EXPECT_EQ(exec(fmt::format("{}; echo hello >/work/made; echo >/dev/null; cat /work/made", kReadAppKey)),
            "refused\nhello\n");
  EXPECT_THAT(refusals(), testing::ElementsAre(IsEvent("deny", "file.read", "/app/key")));
}

TEST_F(Containers, NoneStartsUnlessItsPolicyCanBeEnforced) {
  const auto expect_refusal = [this](const std::string& cause) {
    const Result result = run("touch /work/ran");
    EXPECT_NE(result.status, 0);
    EXPECT_THAT(result.err, HasSubstr(cause));
    must("test ! -e ran");
  };
  expect_refusal("there is no policy /etc/cordon/containers.d/default.toml");
  define("files.denny = []");
  expect_refusal("default.toml:2: unknown key");
  define("");
  must("chmod 666 /etc/cordon/containers.d/default.toml", kRoot);
  expect_refusal("can be changed by others than root");
  define("");
  for (const char* name : {"../guardrails.d/x", "/etc/cordon/containers.d/default.toml", "open", ""}) {
    spec_["annotations"]["cordon.policy"] = name;
    expect_refusal("policy");
  }
  spec_.erase("annotations");
  for (const char* name : {"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"}) {
    spec_["process"]["capabilities"]["bounding"].push_back(std::string("CAP_") + name);
    expect_refusal(name);
    spec_["process"]["capabilities"]["bounding"].erase(14);
  }
  define("container.namespaces = ['agents']");
  spec_["annotations"] = {{"io.kubernetes.cri.sandbox-name", "pod"},
                          {"io.kubernetes.cri.sandbox-namespace", "other"}};
  expect_refusal("not for the namespace other");
  spec_["annotations"]["io.kubernetes.cri.sandbox-namespace"] = "agents";
  must(kKillDaemon, kRoot);
  expect_refusal("cordond is not running");
  must("cordon ps", kRoot);
  EXPECT_EQ(run("touch /work/ran").status, 0);
  must("test -e ran");
}

TEST_F(Containers, EachOtherWayToStartAProcessIsChecked) {
  define("");
  prepare("touch /work/ran; sleep 1000");
  const auto refusal = [this](const std::string& words) { return sh("cordon-crun " + words, kRoot).err; };
  EXPECT_THAT(refusal("restore -b ~/bundle box"), HasSubstr("a restored container"));
  EXPECT_THAT(refusal("create --bund ~/bundle box"), HasSubstr("does not know the option --bund"));
  must("crun create -b ~/bundle box >/dev/null 2>&1", kRoot);
  EXPECT_THAT(refusal("start box"), HasSubstr("did not create"));
  remove();
  must("cordon-crun create -b ~/bundle box >/dev/null 2>&1", kRoot);
  EXPECT_THAT(refusal("exec box touch /work/ran"), HasSubstr("not confined yet"));
  must(kKillDaemon, kRoot);
  EXPECT_THAT(refusal("start box"), HasSubstr("cordond is not running"));
  must("test ! -e ran; cordon ps; cordon-crun start box; await 'test -e ran'", kRoot);
  EXPECT_THAT(refusal("exec --cap CAP_SYS_ADMIN box touch /work/again"), HasSubstr("SYS_ADMIN"));
  spec_["process"]["capabilities"]["effective"].push_back("CAP_SYS_MODULE");
  EXPECT_THAT(exec("touch /work/again"), HasSubstr("SYS_MODULE"));
  must("test ! -e again; cordon-crun exec box touch /work/again; test -e again", kRoot);
}

TEST_F(Containers, FilesAreJudgedAcrossLayersAndVolumes) {
  must("mkdir private shared; echo hidden >private/note; echo shown >shared/note");
  mount(home_ + "/work/private", "/elsewhere");
  const std::string script = R"sh(
    for file in /app/key /var/run/token /work/private/note /elsewhere/note /work/shared/note /etc/secret; do
      cat $file 2>/dev/null || echo refused
    done
    echo changed 2>/dev/null >>/etc/secret || echo refused
    ln /app/key /tmp/link 2>/dev/null || echo refused
    chmod 600 /etc/passwd && mv /etc/group /tmp && echo copied up)sh";
  must("echo token >/run/image/root/run/token", kRoot);
  define("files.deny = ['/app', '/var/run/token', '/work/private']\nfiles.read_only = ['/etc/secret']");
  EXPECT_EQ(run(script).out,
            "refused\nrefused\nrefused\nrefused\nshown\nimage-secret\nrefused\nrefused\ncopied up\n");
  must("mv /run/image/root/tmp/group /run/image/root/etc", kRoot);
  define("");
  EXPECT_EQ(run(script).out, "layered\ntoken\nhidden\nhidden\nshown\nimage-secret\ncopied up\n");
}

TEST_F(Containers, ALinkThatItPlantedWidensNoGrantAtItsNextStart) {
  must("mkdir -p private/inner; echo hidden >private/inner/note");
  define("files.deny = ['/work/private']\nfiles.write = ['/out']");
  EXPECT_EQ(run("ln -s /work/private/inner /out").status, 0);
  EXPECT_THAT(run("cat /out/note").out, HasSubstr("Permission denied"));
  define("files.deny = ['/work/private']\nfiles.write = ['/work/private/inner']");
  EXPECT_EQ(run("cat /out/note").out, "hidden\n");
}

TEST_P(EachRuntime, AnImageCannotMoveAVolumeFromItsRules) {
  must("mkdir shown other; echo hidden | tee shown/key >shown/note");
  const nlohmann::json without = spec_;
  const auto read_at = [&](const std::string& path, const std::string& links) {
    must("cd /run/image/root; " + links, kRoot);
    define(fmt::format("files.deny = ['{}/key']", path));
    spec_ = without;
    mount(home_ + "/work/shown", path);
    if (path == "/hidden/data") mount(home_ + "/work/other", "/hidden");
    return run(fmt::format("cat {0}/note {0}/key /tmp/*/key 2>/dev/null", path));
  };
  EXPECT_EQ(read_at("/plain", "true").out, "hidden\n");
  EXPECT_EQ(read_at("/var/run/data", "true").out, "hidden\n");
  for (const Result& moved : {read_at("/data", "mkdir tmp/one; ln -s /tmp/one data"),
                              read_at("/hidden/data", "mkdir hidden tmp/two; ln -s /tmp/two hidden/data")}) {
    EXPECT_THAT(moved.err, HasSubstr("data is not at that path"));
    EXPECT_EQ(moved.out, "");
  }
  define("");
  EXPECT_EQ(run("cat /tmp/two/key").out, "hidden\n");
}

TEST_F(Containers, ItCannotFendOffOrShapeAReload) {
  must(R"sh(mkdir -p private jail/bin jail/etc; echo hidden >private/note; ln -s private alias
    cp /run/image/lower/usr/bin/busybox jail/bin/sleep; ln -s hosts jail/etc/hosts
    printf 'search evil.test\nnameserver 198.51.100.66\n' >jail/etc/resolv.conf)sh");
  mount(home_ + "/work/jail", "/tmp/top/volume");
  define("");
  start(
      R"sh(deep=/tmp; for _ in 1 2 3 4 5 6; do deep=$deep/$(printf %0200d 0); done; mkdir -p $deep; mv /tmp/top $deep
    exec busybox chroot /work/jail /bin/sleep 1000)sh");
  must("await 'pgrep -fx \"/bin/sleep 1000\"'");
  const std::string attempt =
      "pid=$(pgrep -fx '/bin/sleep 1000'); echo $$ >/sys/fs/cgroup/team/box/cgroup.procs\n"
      "nsenter -t $pid -m -p /bin/cat /work/private/note 2>&1 || true";
  EXPECT_EQ(must(attempt, kRoot), "hidden\n");
  define("files.deny = ['/work/alias']\nnetwork.allow = ['db']");
  must("cordon reload", kRoot);
  EXPECT_THAT(must(attempt, kRoot), HasSubstr("Permission denied"));
  EXPECT_EQ(sh("cordon why --name box read /work/alias/note", kRoot).status, 1);
  EXPECT_EQ(sh("cordon why --name box connect db.evil.test:80", kRoot).status, 1);
  EXPECT_EQ(sh("cordon why --name box connect db:80", kRoot).status, 0);
}

TEST_F(Containers, ADenialFollowsAConfigMapsVersions) {
  const std::string publish =
      "mkdir ..2026_$n; echo $n >..2026_$n/key; echo $n >..2026_$n/other; ln -sfn ..2026_$n ..data";
  must("n=01; " + publish + "; ln -s ..data/key ..data/other .");
  define("files.deny = ['/work/key']");
  start();
  must("n=02; " + publish);
  EXPECT_EQ(exec("cat /work/other; cat /work/key 2>/dev/null || echo refused"), "02\nrefused\n");
}

TEST_F(Containers, ItsRootReachesNeitherTheKernelNorCordonsFiles) {
  mount("/etc/cordon", "/host/etc");
  mount("/run/cordon", "/host/run");
  must("mkdir -p /run/user/7/cordon/containers/private; echo seed >/run/user/7/cordon/containers/private/its",
       kRoot);
  mount("/run/user/7/cordon", "/host/user");
  define("");
  must("mkdir -p /run/cordon/secrets; echo real >/run/cordon/secrets/key", kRoot);
  EXPECT_EQ(run(R"sh(
    for file in /sys/fs/cgroup/cgroup.procs /proc/sys/vm/swappiness /host/etc/containers.d/default.toml /host/run/planted /host/user/containers/private/its /etc/hosts /work/made; do
      echo 1 2>/dev/null >>$file && echo wrote $file
    done
    cat /host/run/secrets/key /host/run/containers/private/* /host/run/sandboxes/* /host/user/*/*/its 2>/dev/null
    head -n 1 /host/etc/containers.d/default.toml)sh")
                .out,
            "wrote /work/made\nextends = ['container-offline']\n");
  must("rm -r /run/user/7", kRoot);
}

TEST_F(Containers, GuardrailsHoldByTheHostsPathsAndTheContainers) {
  must("mkdir customers; echo list >customers/all");
  spec_["process"]["env"].push_back("COMPANY_TOKEN=real");
  define("files.write = ['/work/customers', '/app']");
  start("echo ${COMPANY_TOKEN:-removed} >/work/variable; exec sleep 1000");
  const std::string script =
      fmt::format("{}; cat /work/customers/all 2>/dev/null || echo refused; echo ${{COMPANY_TOKEN:-removed}}",
                  kReadAppKey);
  EXPECT_EQ(exec(script), "layered\nlist\nreal\n");
  guard("company", "files.deny = ['/app', '" + home_ + "/work/customers']\nenv.deny = ['COMPANY_*']");
  EXPECT_EQ(exec(script), "refused\nrefused\nremoved\n");
  EXPECT_THAT(refusals(), Contains(AllOf(IsEvent("deny", "file.read", "/work/customers/all"),
                                         OfLayer("guardrail:company"))));
  EXPECT_THAT(sh("cordon why --name box read /work/customers/all", kRoot).out,
              AllOf(HasSubstr("refused"), HasSubstr("guardrail:company")));
  remove();
  EXPECT_EQ(run(script).out, "refused\nrefused\nremoved\n");
}

TEST_F(Containers, AChangedPolicyReachesItAndABrokenOneDoesNot) {
  define("files.deny = ['/app/key']\naudit.only = true");
  start();
  EXPECT_EQ(exec(kReadAppKey), "layered\n");
  define("files.deny = ['/app/key']");
  must("cordon reload", kRoot);
  EXPECT_EQ(exec(kReadAppKey), "refused\n");
  define("files.deny = [");
  const Result broken = sh("cordon reload", kRoot);
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, HasSubstr("the container box keeps its earlier policy"));
  EXPECT_EQ(exec(kReadAppKey), "refused\n");
  // A reload that changes nothing keeps what was allowed by hand.
  define("files.deny = ['/app/key']");
  must("cordon allow box --read /app/key; cordon reload", kRoot);
  EXPECT_EQ(exec(kReadAppKey), "layered\n");
}

TEST_F(Containers, ItStaysConfinedWhileCordondIsAwayAndIsAdopted) {
  define("files.deny = ['/app/key']");
  start();
  must(kKillDaemon, kRoot);
  EXPECT_EQ(exec(kReadAppKey), "refused\n");
  EXPECT_THAT(must("cordon ps", kRoot), HasSubstr("box"));
  define("");
  must("cordon reload", kRoot);
  EXPECT_EQ(exec(kReadAppKey), "layered\n");
  restart_daemon("cordon-crun delete --force box");
  must("await 'test -z \"$(ls /run/cordon/sandboxes)\"'", kRoot);
  EXPECT_THAT(logged("--container box"), AllOf(Contains(IsEvent("deny", "file.read", "/app/key")),
                                               Contains(IsEvent("", "sandbox.end", ""))));
}

TEST_F(Containers, AViewThatItsFirstProcessMakesIsNotAdopted) {
  must("mkdir private; echo hidden >private/note; mkdir bin; cp /run/image/lower/usr/bin/busybox bin/sleep");
  define("files.deny = ['/work/private']");
  start("exec busybox chroot /work /bin/sleep 1000");
  must("await 'pgrep -fx \"/bin/sleep 1000\"'");
  restart_daemon();
  must("cordon allow box --read /opt", kRoot);
  EXPECT_THAT(must("pid=$(pgrep -fx '/bin/sleep 1000'); echo $$ >/sys/fs/cgroup/team/box/cgroup.procs\n"
                   "nsenter -t $pid -m -p /bin/cat /etc/secret /work/private/note 2>&1 || true",
                   kRoot),
              AllOf(HasSubstr("image-secret"), HasSubstr("Permission denied"), Not(HasSubstr("hidden"))));
}

TEST_F(Containers, APauseContainerCanOnlyPause) {
  must("cp /run/image/lower/usr/bin/probe /run/image/root/pause", kRoot);
  spec_["annotations"]["io.kubernetes.cri.container-type"] = "sandbox";
  define("");
  const auto read_as = [this](const std::string& program) {
    spec_["process"]["args"] = {program, "read-or-create", "/etc/secret"};
    replace_file(home_ + "/bundle/config.json", spec_.dump(), 0644);
    return sh("cordon-crun run -b ~/bundle box", kRoot).status;
  };
  EXPECT_EQ(read_as("/bin/probe"), 0);
  EXPECT_NE(read_as("/pause"), 0);
  EXPECT_THAT(refusals(), testing::ElementsAre(IsEvent("deny", "file.read", "/etc/secret")));
  // A runtime that is tied to a policy believes no such claim.
  EXPECT_EQ(sh("cordon-crun --policy=default run -b ~/bundle box", kRoot).status, 0);
}

TEST_F(Containers, EventsNameTheContainerImagePodAndNamespace) {
  spec_["annotations"] = {{"io.kubernetes.cri.container-name", "main"},
                          {"io.kubernetes.cri.image-name", "example.org/agent:2"},
                          {"io.kubernetes.cri.sandbox-name", "worker-0"},
                          {"io.kubernetes.cri.sandbox-namespace", "agents"}};
  define("files.deny = ['/app/key']");
  must("cordon tail >~/tailed 2>&1 & echo $! >>~/pids; await 'grep -q watching ~/tailed'", kRoot);
  start();
  EXPECT_EQ(exec(kReadAppKey), "refused\n");
  const auto line =
      HasSubstr("worker-0.main (example.org/agent:2 in agents/worker-0) deny  file.read /app/key");
  EXPECT_THAT(must("await 'grep -q deny ~/tailed'; cat ~/tailed"), line);
  EXPECT_THAT(must("cordon log --pod worker-0 --namespace agents --image agent --container main", kRoot),
              line);
  EXPECT_THAT(logged("--namespace other"), IsEmpty());
  const auto object = HasSubstr(
      R"("container":{"id":"box","name":"main","image":"example.org/agent:2","pod":"worker-0","namespace":"agents","policy":"default"})");
  EXPECT_THAT(refusals().at(0).text, object);
  EXPECT_THAT(must("cordon ps --json", kRoot), object);
  EXPECT_THAT(must("cordon ps", kRoot), HasSubstr("(example.org/agent:2 in agents/worker-0) sh -c"));
  for (const char* command : {"log --ocsf", "report -o -"}) {
    EXPECT_THAT(must(fmt::format("cordon {} --pod worker-0", command), kRoot),
                AllOf(HasSubstr("example.org/agent:2"), HasSubstr("worker-0"), HasSubstr("agents")));
  }
  EXPECT_THAT(sh("cordon why --name worker-0.main read /app/key", kRoot).out,
              HasSubstr("refused: read /app/key\n"));
  EXPECT_THAT(must("cordon why --name worker-0.main read /etc/secret", kRoot), HasSubstr("allowed"));
  EXPECT_THAT(must("cordon metrics", kRoot), HasSubstr("\ncordon_containers 1\n"));
}

TEST_F(Containers, AUserCannotPutOthersProcessesUnderAPolicy) {
  define("");
  prepare("sleep 1000");
  must(
      "crun create --pid-file ~/init -b ~/bundle box >/dev/null 2>&1; chown -R tester "
      "/sys/fs/cgroup/team/box",
      kRoot);
  const Process init = Process::open(std::stoi(read_file(home_ + "/init")));
  const auto ask_as = [&](uid_t user) {
    EXPECT_EQ(seteuid(user), 0);
    Channel channel = connect_to_cordond();
    EXPECT_EQ(seteuid(0), 0);
    channel.send(ContainerRequest{.container = {"forged"}, .init = init.pidfd()});
    return std::holds_alternative<Started>(channel.receive(kForever).value());
  };
  EXPECT_FALSE(ask_as(kUser.uid));
  EXPECT_THAT(must("cordon ps --json", kRoot), Not(HasSubstr("forged")));
  EXPECT_TRUE(ask_as(0));
  // This policy allows nothing, and a process from outside the pid namespace is not under it.
  EXPECT_EQ(in_team("cat ~/outside/file", kUser, "team/box"), "original\n");
}

}  // namespace
}  // namespace cordon::test
