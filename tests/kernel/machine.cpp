#include "machine.h"

#include <fmt/core.h>
#include <glob.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "base/io.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/wording.h"

namespace cordon::test {
namespace {

// The neighbour, 192.0.2.2 and 2001:db8::2, is another machine as far as the kernel can tell.
constexpr const char* kSetUpMachine = R"sh(
mkdir -p /opt/cordon
mount -t tmpfs -o mode=755 none /opt/cordon
cp -P "$built/cordon" "$built/cordon-runc" "$built/cordon-crun" "$services/cordond" "$services/cordon-gateway" "$services/cordon-worker" /opt/cordon
cp -r "$built/../libexec" /opt
mkdir /run/sanitizers
# Polling with one that is linked dynamically would take half of an emulated processor.
cp --remove-destination "$built/cordon-sleep" /usr/bin/sleep
cp "$built/cordon-probe" /opt/cordon/probe
ln -s )sh" CORDON_BPFTOOL R"sh( /opt/cordon/bpftool
truncate -s 1G /run/home.img
mkfs.ext4 -q -O casefold /run/home.img
mount -o loop /run/home.img /home
for account in tester:2001 other:2002; do
  echo "${account%:*}:x:${account#*:}:${account#*:}::/home/${account%:*}:/bin/sh" >>/etc/passwd
  echo "${account%:*}:x:${account#*:}:" >>/etc/group
  echo "${account%:*}:*:20000::::::" >>/etc/shadow
  install -d -o "${account#*:}" "/home/${account%:*}"
done
ip netns add neighbour
ip link add near type veth peer name far netns neighbour
ip address add 192.0.2.1/24 dev near
ip address add 2001:db8::1/64 dev near nodad
ip link set near up
ip -n neighbour address add 192.0.2.2/24 dev far
ip -n neighbour address add 2001:db8::2/64 dev far nodad
ip -n neighbour link set far up
)sh";

void set_up_machine() {
  // These tests add users and mount over /home.
  if (read_file("/proc/cmdline").find("cordon.vm") == std::string::npos || geteuid() != 0) {
    std::fputs("These tests run only as root in the throwaway VM. Use scripts/test.\n", stderr);
    std::exit(1);
  }
  std::filesystem::create_directories("/run/set-up/work");
  const std::string built = parent_path(own_program());
  const char* sanitized = std::getenv("CORDON_SANITIZED");
  const Result result =
      run_script(fmt::format("set -e; built={} services={}{}", shell_word(built),
                             shell_word(sanitized != nullptr ? sanitized : built), kSetUpMachine),
                 kRoot, "/run/set-up");
  ASSERT_EQ(result.status, 0) << result;
}

// These start no process, since polling with one would take half of an emulated processor.
bool matches_any(const char* pattern) {
  glob_t found{};
  const bool matches = glob(pattern, GLOB_BRACE, nullptr, &found) == 0;
  globfree(&found);
  return matches;
}

bool runs_any(const std::vector<std::string>& names) {
  // The kernel gives these out only once, at boot.
  constexpr int kFirstReusedId = 300;
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator("/proc")) {
    if (std::strtol(folder.filename().c_str(), nullptr, 10) < std::min(kFirstReusedId, getpid())) continue;
    std::string id, name, state;  // NOLINT(readability-isolate-declaration)
    std::ifstream(folder / "stat") >> id >> name >> state;
    if (state != "Z" && name.size() > 2 && std::ranges::count(names, name.substr(1, name.size() - 2)) != 0)
      return true;
  }
  return false;
}

}  // namespace

bool comes_true(const std::function<bool()>& condition, std::chrono::seconds patience) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (; !condition(); std::this_thread::sleep_for(40ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
  }
  return true;
}

std::ostream& operator<<(std::ostream& stream, const Logged& event) { return stream << event.text; }

void Machine::SetUp() {
  static int count = 0;
  if (count++ == 0) set_up_machine();
  if (may_exist(home_)) std::filesystem::rename(home_, fmt::format("{}{}", home_, count));
  for (const char* folder : {"", "/work", "/.ssh", "/outside", "/outside/empty"}) {
    std::filesystem::create_directory(home_ + folder);
    ASSERT_EQ(chown((home_ + folder).c_str(), kUser.uid, kUser.uid), 0);
  }
  for (const auto& [name, text] :
       {std::pair("/.ssh/id", "secret\n"), {"/outside/file", "original\n"}, {"/pids", ""}}) {
    const Fd file = open_file(home_ + name, O_WRONLY | O_CREAT);
    write_all(file.get(), text, name);
    ASSERT_EQ(fchown(file.get(), kUser.uid, kUser.uid), 0);
  }
}

void Machine::TearDown() {
  for (const std::string& pid : split(read_file(home_ + "/pids"), '\n')) kill(std::stoi(pid), SIGKILL);
}

Result Machine::sh(const std::string& script, const User& user) const {
  return run_script(script, user, home_);
}

std::string Machine::must(const std::string& script, const User& user) const {
  const Result result = sh("set -e\n" + script, user);
  EXPECT_EQ(result.status, 0) << script << "\n" << result;
  return result.out;
}

Result Machine::confined(const std::string& flags, const std::string& script, const User& user) const {
  std::filesystem::remove(home_ + "/events");
  return sh(fmt::format("exec cordon run --events ~/events {} -- sh -c '{}'", flags,
                        replace_all(script, "'", R"('\'')")),
            user);
}

std::string Machine::works(const std::string& script, const std::string& flags) const {
  const Result result = confined(flags, "set -e; " + script);
  EXPECT_EQ(result.status, 0) << script << "\n" << result;
  EXPECT_THAT(result.err, testing::Not(testing::HasSubstr("cordon: refused"))) << script;
  return result.out;
}

std::vector<Logged> Machine::events(const std::string& file) const {
  std::vector<Logged> events;
  for (const std::string& line : split(read_file(join_path(home_, file)), '\n')) {
    const auto json = nlohmann::json::parse(line);
    events.push_back({json.value("decision", ""), json.at("op"), json.value("target", ""),
                      json.value("layer", ""), json.value("rule", ""), json.at("count"),
                      json.value("quiet", false), line});
  }
  return events;
}

uint64_t Machine::total(const std::string& file) const {
  uint64_t sum = 0;
  for (const Logged& event : events(file)) sum += event.count;
  return sum;
}

void Enforcing::SetUp() {
  Machine::SetUp();
  static const Result doctor = sh("cordon doctor", kRoot);
  ASSERT_EQ(doctor.status, 0) << doctor;
}

void Enforcing::hold(const std::string& flags, const User& user) const {
  must(fmt::format("rm -f up ~/bell; mkfifo -m 666 ~/bell; cordon run --name held --events ~/events {} sh -c "
                   "'touch up; while read -r _; do sh job </dev/null >out 2>&1; mv out done; done' "
                   "<>~/bell 2>/dev/null &",
                   flags),
       user);
  EXPECT_TRUE(comes_true([this] { return may_exist(home_ + "/work/up"); })) << flags;
}

std::string Enforcing::inside(const std::string& script) const {
  const std::string done = home_ + "/work/done";
  replace_file(home_ + "/work/job", script + "\n", 0644);
  write_all(open_file(home_ + "/bell", O_RDWR).get(), "\n", "the bell");
  if (!comes_true([&done] { return may_exist(done); })) throw Error("never ended: " + script);
  std::string output = read_file(done);
  std::filesystem::remove(done);
  return output;
}

void Enforcing::stop() const {
  must("cordon kill held", kRoot);
  EXPECT_TRUE(comes_true([] { return !runs_any({"cordon"}); }));
}

// No test may leave a sandbox, its cgroup, its private folder or one of its helpers behind.
void Enforcing::TearDown() {
  Machine::TearDown();
  EXPECT_TRUE(comes_true([] {
    return !matches_any(
               "{/run/cordon/sandboxes/,/sys/fs/cgroup/cordon-,/sys/fs/cgroup/*/cordon-,/tmp/cordon-}*") &&
           !runs_any({"cordon", "cordon-gateway", "cordon-cleanup", "cordon-anchor"});
  })) << sh("ls -d /run/cordon/sandboxes/* /sys/fs/cgroup/*/ /tmp/cordon-*; pgrep -a cordon", kRoot);
  // Or each later test would wait for them, and fail too.
  if (HasFailure())
    static_cast<void>(sh("for id in $(ls /run/cordon/sandboxes); do cordon kill $id; done", kRoot));
  for (const std::filesystem::path& reports : std::filesystem::directory_iterator("/run/sanitizers")) {
    EXPECT_THAT(read_file(reports), testing::Not(testing::ContainsRegex("Sanitizer|runtime error")));
    std::filesystem::resize_file(reports, 0);
  }
}

}  // namespace cordon::test
