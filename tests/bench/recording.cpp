// Usage: cordon-bench-recording FOLDER
//
// Feeds ring records to cordond's own path, on one core: folding, decoding, masking, queueing and the store,
// which it makes in FOLDER. Then it searches that store as `cordon log` would.
#include <fmt/core.h>
#include <sched.h>

#include <filesystem>

#include "audit/recorder.h"
#include "base/paths.h"
#include "daemon/event_decoder.h"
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

void feed(Recorder& recorder, const char* title) {
  Sandbox sandbox;
  sandbox.in_force = std::make_shared<const Revision>(
      0,
      std::vector<Rule>{{RuleKind::kRecord, "exec", "policy.toml:3", 1, "exec"},
                        {RuleKind::kRecord, "net.connect", "policy.toml:3", 1, "net.connect"},
                        {RuleKind::kRecordWrite, "file.write ~", "policy.toml:3", 1, "/home/user"}},
      std::vector<std::string>());
  std::vector<Mount> mounts = MountTable::of_this_process().mounts();
  mounts.push_back({1, "/", "/", "ext4"});
  sandbox.mounts = std::make_shared<const MountTable>(std::move(mounts));
  const auto start = Clock::now();
  const std::clock_t start_cpu = std::clock();
  const int64_t start_us = now_us();
  for (uint64_t number = 0; number < kEvents; number += kBatch) {
    std::this_thread::sleep_until(start + std::chrono::microseconds(number * 1'000'000 / kPerSecond));
    EventBatch batch;
    for (uint64_t index = number; index < number + kBatch; index++) batch.add(ring_record(index));
    for (const KernelEvent& raw : batch.take()) {
      Event event = decode_event(raw, sandbox, sandbox);
      event.host = "workstation";
      event.sandbox = fmt::format("agent-{}", number / 1000);
      event.sandbox_id = fmt::format("{:016x}", number / 1000);
      event.owner = 1000 + number / 1000 % 2;
      recorder.record(event);
    }
  }
  uint64_t lost = 0;
  recorder.search({.last = 1}, std::nullopt, [](const auto& /*page*/) { return true; });
  const double seconds = seconds_since(start);
  const double cpu = static_cast<double>(std::clock() - start_cpu) / CLOCKS_PER_SEC;
  recorder.search({.since_us = start_us, .operations = {"lost"}}, std::nullopt,
                  [&lost](const std::vector<Event>& page) {
                    for (const Event& event : page) lost += event.count;
                    return true;
                  });
  fmt::print("{:28} {:6.0f} events/s, {:3.0f}% of the core, {} lost, {} MiB stored\n", title,
             kEvents / seconds, 100 * cpu / seconds, lost, recorder.totals().store_bytes >> 20);
}

// With what the socket between cordond and cordon adds.
void search(Recorder& recorder, const char* title, const Filter& filter, Report* report = nullptr) {
  const auto start = Clock::now();
  size_t found = 0;
  recorder.search(filter, std::nullopt, [&](std::vector<Event> page) {
    const Message received = decode(encode(EventPage{std::move(page)}));
    for (const Event& event : std::get<EventPage>(received).events) {
      found++;
      if (report != nullptr) report->add(event);
    }
    return true;
  });
  fmt::print("{:28} {:6.3f} s, {} found\n", title, seconds_since(start), found);
}

void measure(const std::string& parent) {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  checked(sched_setaffinity(0, sizeof(one), &one), "keep to one core");
  const std::string folder = join_path(std::filesystem::absolute(parent).string(), "recording-bench");
  std::filesystem::remove_all(folder);
  Recorder recorder(folder + "/audit.db", {}, [](uint32_t owner) { return owner; });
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
