// Usage: cordon-bench-recording FOLDER
//
// Feeds ring records to cordond's own path, workers included, on one core: folding, decoding, queueing and
// the store, which it makes in FOLDER. Then it searches that store as `cordon log` would.
#include <fmt/core.h>
#include <sched.h>

#include <filesystem>

#include "base/text.h"
#include "daemon/events/decoding.h"
#include "daemon/events/recorder.h"
#include "kernel/event_ring.h"
#include "policy/model/addresses.h"
#include "report/report.h"

namespace cordon {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::string_literals;

constexpr uint64_t kEvents = 1'000'000;
constexpr uint64_t kPerSecond = 50'000;
constexpr uint64_t kBatch = 100;  // what gathers in the ring between two reads

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// A third each of programs, connections and writes. No two are alike, so none is folded.
std::string ring_record(uint64_t number) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  cordon_event head{.boot_time_ns = now.tv_sec * 1'000'000'000ULL + now.tv_nsec,
                    .verdict = CORDON_RECORDED,
                    .pid = static_cast<uint32_t>(number / 3 + 2),
                    .ppid = 1,
                    .uid = 1000,
                    .device = 1,
                    .exe_device = 1,
                    .number = 1,
                    .op = CORDON_OP_WRITE,
                    .decision = CORDON_DECISION_ALLOW,
                    .target = CORDON_TARGET_PATH};
  std::array<std::string, CORDON_TEXT_COUNT> texts = {
      fmt::format("unit{}.o", number) + "\0objects\0build\0project\0user\0home\0"s, "", "cc\0bin\0usr\0"s,
      ""};
  if (number % 3 == 0) {
    head.op = CORDON_OP_EXEC;
    texts = {texts[2], "make\0bin\0usr\0"s, texts[2],
             "cc\0-O2\0-Wall\0-I/home/user/project/include\0-DAPI_TOKEN=abcdef\0-c\0"s +
                 fmt::format("source/unit{}.c", number) + '\0'};
  } else if (number % 3 == 1) {
    head.op = CORDON_OP_CONNECT;
    head.target = CORDON_TARGET_ENDPOINT;
    head.endpoint =
        endpoint_at(parse_address(fmt::format("10.0.{}.{}", number >> 8 & 255, number & 255)).value(), 443);
    texts[0].clear();
  }
  for (size_t text = 0; text < texts.size(); text++) head.length[text] = texts.at(text).size();
  return std::string(reinterpret_cast<const char*>(&head), sizeof(head)) + texts[0] + texts[1] + texts[2] +
         texts[3];
}

// Of this process and of its workers.
double cpu_seconds() {
  double seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  for (const std::filesystem::path& task : std::filesystem::directory_iterator("/proc/self/task")) {
    for (const std::string& child : split(read_file(task / "children"), ' ')) {
      clockid_t clock{};
      timespec used{};
      if (clock_getcpuclockid(std::stoi(child), &clock) == 0 && clock_gettime(clock, &used) == 0)
        seconds += static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
    }
  }
  return seconds;
}

// Through a socket, as `cordon log` gets them.
void each_match(Recorder& recorder, const Filter& filter, const std::function<void(const Event&)>& take) {
  auto sockets = make_socket_pair();
  std::thread daemon([&] { recorder.search(filter, std::nullopt, Fd(std::move(sockets.second)).get()); });
  Channel channel(std::move(sockets.first));
  while (const std::optional<Message> page = channel.receive(kForever))
    std::ranges::for_each(std::get<EventPage>(*page).events, take);
  daemon.join();
}

void feed(Recorder& recorder, const char* title) {
  static WorkerPool workers;
  const Registry registry;
  Sandbox sandbox;
  const auto revision = std::make_shared<const Revision>(
      Revision{.rules = std::vector<Rule>{
                   {RuleKind::kRecord, "exec", "policy.toml:3", 1, "exec"},
                   {RuleKind::kRecord, "net.connect", "policy.toml:3", 1, "net.connect"},
                   {RuleKind::kRecordWrite, "file.write ~", "policy.toml:3", 1, "/home/user"}}});
  sandbox.in_force.store(revision);
  sandbox.recent[0].store(revision);
  sandbox.mounts.mountinfo = read_file("/proc/self/mountinfo") + "9999 1 0:1 / / rw - ext4 none rw\n";
  const auto start = Clock::now();
  const double start_cpu = cpu_seconds();
  const int64_t start_us = now_us();
  for (uint64_t number = 0; number < kEvents; number += kBatch) {
    std::this_thread::sleep_until(start + std::chrono::microseconds(number * 1'000'000 / kPerSecond));
    EventBatch batch;
    for (uint64_t index = number; index < number + kBatch; index++) batch.add(ring_record(index));
    std::vector<KernelEvent> raw = batch.take();
    for (Event& event : decode_events(raw, sandbox, registry, workers)) {
      event.host = "workstation";
      event.sandbox = fmt::format("agent-{}", number / 1000);
      event.sandbox_id = fmt::format("{:016x}", number / 1000);
      event.owner = 1000 + number / 1000 % 2;
      recorder.record(event);
    }
  }
  uint64_t lost = 0;
  each_match(recorder, {.last = 1}, [](const Event& /*event*/) {});
  const double seconds = seconds_since(start);
  const double cpu = cpu_seconds() - start_cpu;
  each_match(recorder, {.since_us = start_us, .operations = {"lost"}},
             [&lost](const Event& event) { lost += event.count; });
  fmt::print("{:28} {:6.0f} events/s, {:3.0f}% of the core, {} lost, {} MiB stored\n", title,
             kEvents / seconds, 100 * cpu / seconds, lost, recorder.totals().store.bytes >> 20);
}

void search(Recorder& recorder, const char* title, const Filter& filter, Report* report = nullptr) {
  const auto start = Clock::now();
  size_t found = 0;
  each_match(recorder, filter, [&](const Event& event) {
    found++;
    if (report != nullptr) report->add(event);
  });
  fmt::print("{:28} {:6.3f} s, {} found\n", title, seconds_since(start), found);
}

void keep_to(const cpu_set_t& cores) {
  checked(sched_setaffinity(0, sizeof(cores), &cores), "choose the cores");
}

void measure(const std::string& parent) {
  cpu_set_t all{};
  checked(sched_getaffinity(0, sizeof(all), &all), "count the cores");
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  keep_to(one);
  const std::string folder = join_path(std::filesystem::absolute(parent).string(), "recording-bench");
  std::filesystem::remove_all(folder);
  Recorder recorder(folder);
  recorder.configure({});
  feed(recorder, "into a new store");
  search(recorder, "--since", {.since_us = now_us() - 100'000});
  search(recorder, "--sandbox", {.sandboxes = {"agent-500"}});
  search(recorder, "--user --last 1000", {.users = {1000}, .last = 1000});
  search(recorder, "--op", {.operations = {"unix"}});
  search(recorder, "--decision", {.decisions = {"deny"}});
  search(recorder, "--target TEXT", {.targets = {"unit5000"}});
  search(recorder, "--target GLOB", {.targets = {"*/unit5000*.o"}});
  Report report;
  search(recorder, "a report on all", {}, &report);
  keep_to(all);
  Report again;
  search(recorder, "the same on every core", {}, &again);
  keep_to(one);
  recorder.configure({.retention = {.max_user_bytes = 64 << 20}});
  search(recorder, "trimming it", {.last = 1});
  feed(recorder, "into a full store");
  recorder.close();
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace cordon

int main(int argc, char** argv) try {
  if (argc != 2) throw cordon::Error("give a folder on the disk to measure");
  cordon::measure(argv[1]);
  return 0;
} catch (const std::exception& error) {
  cordon::print_error("cordon-bench-recording", error);
  return 1;
}
