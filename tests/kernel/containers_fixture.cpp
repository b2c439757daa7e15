#include "containers_fixture.h"

#include <fstream>

#include "base/io.h"

namespace cordon::test {
namespace {

constexpr const char* kSetUpContainers = "files='" CORDON_TEST_FILES "' build='" CORDON_BUILD R"sh('
cp -rsf "$build/runtimes/usr/." /usr
"$files/containers/make-root" /run/image/lower /usr/bin/curl
mkdir -p /run/image/middle/app
echo layered >/run/image/middle/app/key
ip netns add box
ip link add to-box type veth peer name eth netns box
ip address add 10.9.0.1/24 dev to-box
ip link set to-box up
printf '%s\n' 'address add 10.9.0.2/24 dev eth' 'link set eth up' 'link set lo up' 'route add default via 10.9.0.1' |
  ip -n box -batch -
ip -n internet route replace default via 198.51.100.1
echo 1 >/proc/sys/net/ipv4/ip_forward
)sh";

constexpr const char* kSpec = R"({
  "ociVersion": "1.0.2",
  "root": {"path": "/run/image/root"},
  "process": {"cwd": "/", "user": {"uid": 0, "gid": 0}, "env": ["PATH=/bin", "HOME=/root"]},
  "mounts": [
    {"destination": "/proc", "type": "proc", "source": "proc"},
    {"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]},
    {"destination": "/dev/pts", "type": "devpts", "source": "devpts", "options": ["newinstance", "ptmxmode=0666"]},
    {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
    {"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup"}],
  "linux": {
    "cgroupsPath": "/team/box",
    "maskedPaths": ["/proc/keys"],
    "namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "ipc"}, {"type": "cgroup"},
                   {"type": "network", "path": "/run/netns/box"}]}})";

}  // namespace

void Containers::SetUp() {
  Sites::SetUp();
  static const Result prepared = sh(std::string("set -e; ") + kSetUpContainers, kRoot);
  ASSERT_EQ(prepared.status, 0) << prepared;
  must(
      R"sh(mkdir -p /etc/cordon/containers.d ~/bundle; cd /run/image; rm -rf upper work; mkdir -p upper work root
    mount -t overlay -o lowerdir=middle:lower,upperdir=upper,workdir=work image root
    cat /opt/cordon/ca.crt >>/etc/ssl/certs/ca-certificates.crt
    cp /etc/resolv.conf /etc/hosts ~/bundle)sh",
      kRoot);
  spec_ = nlohmann::json::parse(kSpec);
  // Docker's.
  for (const char* name :
       {"CHOWN", "DAC_OVERRIDE", "FSETID", "FOWNER", "MKNOD", "NET_RAW", "SETGID", "SETUID", "SETFCAP",
        "SETPCAP", "NET_BIND_SERVICE", "SYS_CHROOT", "KILL", "AUDIT_WRITE"}) {
    for (const char* set : {"bounding", "permitted", "effective"})
      spec_["process"]["capabilities"][set].push_back(std::string("CAP_") + name);
  }
  mount(home_ + "/work", "/work");
  mount(home_ + "/bundle/resolv.conf", "/etc/resolv.conf");
  mount(home_ + "/bundle/hosts", "/etc/hosts");
}

void Containers::TearDown() {
  remove();
  EXPECT_EQ(must("umount /run/image/root; sed -i '/END CERTIFICATE/q' /etc/ssl/certs/ca-certificates.crt\n"
                 "find /run/cordon/containers -mindepth 2 2>/dev/null || true",
                 kRoot),
            "");
  Sites::TearDown();
}

void Containers::remove() const { must(runtime_ + " delete --force box 2>/dev/null || true", kRoot); }

void Containers::define(const std::string& text, const std::string& name) const {
  replace_file(fmt::format("/etc/cordon/containers.d/{}.toml", name),
               (text.starts_with("extends") ? "" : "extends = ['container-offline']\n") + text + "\n", 0644);
}

void Containers::mount(const std::string& source, const std::string& destination) {
  spec_["mounts"].push_back(
      {{"destination", destination}, {"type", "bind"}, {"source", source}, {"options", {"rbind"}}});
}

void Containers::prepare(const std::string& script) {
  spec_["process"]["args"] = {"sh", "-c", script};
  std::ofstream(home_ + "/bundle/config.json") << spec_;
}

Result Containers::run(const std::string& script) {
  prepare("exec 2>&1\n" + script);
  return sh(runtime_ + " run --bundle ~/bundle box", kRoot);
}

void Containers::start(const std::string& script) {
  prepare(script);
  must(fmt::format("{0} create --bundle ~/bundle box >~/said 2>&1 || ! cat ~/said; {0} start box", runtime_),
       kRoot);
}

std::string Containers::exec(const std::string& script) const {
  nlohmann::json process = spec_["process"];
  process["args"] = {"sh", "-c", script};
  std::ofstream(home_ + "/process.json") << process;
  return sh(runtime_ + " exec --process ~/process.json box 2>&1 | cat", kRoot).out;
}

std::vector<Logged> Containers::refusals() const {
  std::vector<Logged> found = logged("--decision deny");
  std::erase_if(found, [](const Logged& event) { return event.quiet; });
  return found;
}

}  // namespace cordon::test
