// What a SIEM receives. scripts/check-ocsf holds the samples that are written here against the schema.
#include <map>
#include <nlohmann/json.hpp>

#include "events/ocsf_writer.h"
#include "scene.h"

namespace cordon {
namespace {

using Json = nlohmann::json;

struct Kind {
  std::string target;
  int type_uid;
};

const std::map<std::string, Kind, std::less<>>& kinds() {
  static const std::map<std::string, Kind, std::less<>> all = {
      {"file.create", {"/a/b", 100101}},
      {"file.read", {"/a/b", 100102}},
      {"file.write", {"/a/b", 100103}},
      {"file.remove", {"/a/b", 100104}},
      {"file.rename", {"/a/b", 100105}},
      {"file.attr", {"/a/b", 100106}},
      {"mount", {"/mnt", 100112}},
      {"file.link", {"/a/b", 100199}},
      {"file.ioctl", {"/dev/tty", 100199}},
      {"exec", {"/usr/bin/ssh", 100701}},
      {"ptrace", {"pid 7", 100703}},
      {"process.read", {"/proc/7/environ", 100703}},
      {"signal", {"SIGIO", 100799}},
      {"process.change", {"pid 7", 100799}},
      {"net.connect", {"192.0.2.1:443", 400101}},
      {"unix.connect", {"/run/docker.sock", 400101}},
      {"net.listen", {"udp://[::]:53", 400107}},
      {"net.socket", {"family 17, type 3, protocol 0", 400199}},
      {"net.resolve", {"example.com", 400301}},
      {"http.request", {"example.com/a", 400299}},
      {"sandbox.start", {"/home/u/app", 600203}},
      {"sandbox.end", {"", 600204}},
      {"policy.change", {"", 600208}},
      {"ipc", {"id 3", 99}},
      {"cgroup", {"CLONE_INTO_CGROUP", 99}},
      {"bpf", {"command 5", 99}},
      {"perf", {"a whole CPU", 99}},
      {"namespace", {"user:[1]", 99}},
      {"limit", {"memory", 99}},
      {"lost", {"", 99}},
      {"policy.error", {"", 99}},
      {"policy.release", {"", 99}},
      {"sandbox.exec", {"", 99}},
      {"answer", {"f00-3", 99}},
      {"gap", {"", 99}},
      {"heartbeat", {"", 99}},
  };
  return all;
}

std::vector<std::string> every_op() {
  std::vector<std::string> ops = {std::string(kLimitOp), std::string(kLostOp)};
  ops.insert(ops.end(), kOpNames.begin(), kOpNames.end());
  ops.insert(ops.end(), kNoticeOps.begin(), kNoticeOps.end());
  return ops;
}

Event sample(std::string_view op, cordon_decision decision = CORDON_DECISION_DENY) {
  Event event{.time_us = 1767323045678901,
              .host = "ws1",
              .sandbox = "cat-1",
              .sandbox_id = "f00",
              .seq = 3,
              .decision = decision,
              .op = std::string(op),
              .target = kinds().at(std::string(op)).target,
              .layer = "run",
              .rule = "p.toml:7 files.deny /a",
              .pid = 41,
              .ppid = 40,
              .uid = 1000,
              .exe = "/usr/bin/cat"};
  if (event.is(CORDON_OP_RENAME) || event.is(CORDON_OP_LINK)) event.destination = "/c";
  if (event.is(CORDON_OP_EXEC) || op == kStartOp) event.argv = {"ssh", "a b"};
  if (event.is_notice()) {
    event.count = 0;
    event.policy = std::string(64, 'a');
  }
  return event;
}

Event hostile(const std::string& op, const std::string& text) {
  Event event{.time_us = INT64_MIN, .seq = UINT64_MAX, .op = op, .argv = {text, text}, .count = UINT64_MAX};
  event.host = event.sandbox = event.sandbox_id = event.target = event.destination = event.name = text;
  event.layer = event.rule = event.exe = event.parent_exe = event.policy = text;
  event.pid = event.ppid = event.uid = UINT32_MAX;
  event.quiet = event.truncated = true;
  event.container = {text, text, text, text, text, text};
  return event;
}

std::vector<Event> every_kind_of_event() {
  std::vector<Event> events;
  std::vector<std::string> ops = every_op();
  for (const std::string& op : ops) {
    for (const auto decision : {CORDON_DECISION_DENY, CORDON_DECISION_AUDIT, CORDON_DECISION_ALLOW}) {
      events.push_back(sample(op, decision));
    }
    events.emplace_back(sample(op)).is_attached = true;
    events.emplace_back(sample(op)).pid = 0;
    events.emplace_back(sample(op)).container = {"id", "name"};
    events.emplace_back(sample(op)).container = {"id", "name", "image", "pod", "namespace", "policy"};
  }
  events.emplace_back(sample(kHeartbeatOp)).is_proven = true;
  for (const char* target : {"[::1]:80", "icmp://192.0.2.1", "icmp://[2001:db8::1]", "example.com:443"}) {
    events.emplace_back(sample("net.connect")).target = target;
  }
  ops.insert(ops.end(), {"", "from.a.later.version\xff"});
  for (const std::string& op : ops) {
    events.push_back({.op = op});
    for (const char* text :
         {"\"}\n\x1b[2J\x7f\u2028", "caf\xe9\xf0", "/", "[", "[]:", "udp://:99999", "pid -1"}) {
      events.push_back(hostile(op, text));
    }
    events.push_back(hostile(op, std::string("192.0.2.1\0x:1", 13)));
  }
  return events;
}

Json written(const Event& event) { return Json::parse(ocsf_line(event)); }

TEST(Ocsf, EveryOperationHasItsClassAndActivity) {
  for (const std::string& op : every_op()) {
    Json line = written(sample(op));
    EXPECT_EQ(line["type_uid"], kinds().at(op).type_uid) << op;
    EXPECT_EQ(line["class_uid"], kinds().at(op).type_uid / 100) << op;
    EXPECT_EQ(line["metadata"]["event_code"], op);
  }
}

TEST(Ocsf, EveryEventIsOneAsciiLine) {
  std::string lines;
  for (const Event& event : every_kind_of_event()) {
    const std::string line = ocsf_line(event);
    EXPECT_TRUE(line.ends_with('\n') && Json::accept(line)) << printable(line);
    EXPECT_EQ(std::ranges::count_if(line, [](unsigned char byte) { return byte < ' ' || byte > '~'; }), 1);
    lines += line;
  }
  if (const char* path = std::getenv("CORDON_OCSF_SAMPLES")) {
    EXPECT_TRUE(std::ofstream(path) << lines << std::flush) << path;
  }
}

TEST(Ocsf, TheThreeDecisionsDiffer) {
  for (const auto& [decision, action, disposition] : {std::tuple{CORDON_DECISION_DENY, "Denied", "Blocked"},
                                                      {CORDON_DECISION_AUDIT, "Observed", "Logged"},
                                                      {CORDON_DECISION_ALLOW, "Allowed", "Allowed"}}) {
    Json line = written(sample("file.read", decision));
    EXPECT_EQ(line["action"], action);
    EXPECT_EQ(line["disposition"], disposition);
    EXPECT_EQ(line["is_alert"], decision == CORDON_DECISION_DENY);
  }
  Event routine = sample("file.read");
  routine.quiet = true;
  EXPECT_EQ(written(routine)["action"], "Denied");
  EXPECT_EQ(written(routine)["is_alert"], false);
}

TEST(Ocsf, CordonsFieldsAreKept) {
  Json line = written(sample("file.rename"));
  EXPECT_EQ(line["time"], 1767323045678);
  EXPECT_EQ(line["device"]["hostname"], "ws1");
  EXPECT_EQ(line["file"], Json({{"name", "b"}, {"path", "/a/b"}, {"parent_folder", "/a"}, {"type_id", 0}}));
  EXPECT_EQ(line["file_result"]["path"], "/c");
  EXPECT_EQ(line["policy"], Json({{"name", "run"}, {"desc", "p.toml:7 files.deny /a"}}));
  EXPECT_EQ(line["metadata"]["correlation_uid"], "f00");
  EXPECT_EQ(line["metadata"]["sequence"], 3);
  EXPECT_EQ(line["actor"]["app_name"], "cat-1");
  EXPECT_EQ(line["actor"]["user"]["uid"], "1000");
  EXPECT_EQ(line["actor"]["process"]["pid"], 41);
  EXPECT_EQ(line["actor"]["process"]["parent_process"]["pid"], 40);
  EXPECT_EQ(line["unmapped"]["confined"], true);
}

TEST(Ocsf, AnAttachedProcessMayBeUnconfined) {
  Event event = sample("file.read");
  event.is_attached = true;
  EXPECT_EQ(written(event)["unmapped"]["confined"], false);
  EXPECT_FALSE(written(event)["actor"]["process"].contains("sandbox"));
  event.is_confined = true;
  EXPECT_EQ(written(event)["unmapped"]["confined"], true);
}

TEST(Ocsf, TheActorOfAnExecIsTheCallerOrElseTheParent) {
  Json refused = written(sample("exec"));
  EXPECT_EQ(refused["actor"]["process"]["name"], "cat");
  EXPECT_EQ(refused["process"]["file"]["path"], "/usr/bin/ssh");
  EXPECT_EQ(refused["process"]["cmd_line"], "ssh 'a b'");
  Event event = sample("exec", CORDON_DECISION_ALLOW);
  event.exe = event.target;
  event.parent_exe = "/bin/sh";
  Json recorded = written(event);
  EXPECT_EQ(recorded["actor"]["process"]["name"], "sh");
  EXPECT_EQ(recorded["actor"]["process"]["pid"], 40);
  EXPECT_EQ(recorded["process"]["pid"], 41);
}

TEST(Ocsf, AnotherProcessIsNamedByItsPid) {
  EXPECT_EQ(written(sample("ptrace"))["process"]["pid"], 7);
  EXPECT_EQ(written(sample("process.read"))["process"]["pid"], 7);
  EXPECT_EQ(written(sample("signal"))["process"]["pid"], 0);
}

TEST(Ocsf, EndpointsAreTakenApart) {
  Event event = sample("net.connect");
  for (const auto& [target, protocol, endpoint] :
       {std::tuple{"[::1]:80", "tcp", R"({"ip":"::1","port":80})"},
        {"udp://192.0.2.1:53", "udp", R"({"ip":"192.0.2.1","port":53})"},
        {"icmp://[2001:db8::1]", "icmp", R"({"ip":"2001:db8::1"})"},
        {"example.com:443", "tcp", R"({"hostname":"example.com","port":443})"},
        {"x:65536", "tcp", R"({"hostname":"x:65536"})"}}) {
    event.target = target;
    EXPECT_EQ(written(event)["dst_endpoint"], Json::parse(endpoint));
    EXPECT_EQ(written(event)["connection_info"]["protocol_name"], protocol);
  }
  event.target = "192.0.2.1:443";
  event.name = "example.com";
  EXPECT_EQ(written(event)["dst_endpoint"],
            Json({{"ip", "192.0.2.1"}, {"hostname", "example.com"}, {"port", 443}}));
}

TEST(Ocsf, NoticesCarryNoDecisionAndTroubleIsAnAlert) {
  for (const std::string_view op : {kLostOp, kGapOp, kProblemOp, kHeartbeatOp, kStartOp, kEndOp}) {
    Json line = written(sample(op));
    EXPECT_FALSE(line.contains("action_id")) << op;
    EXPECT_EQ(line["is_alert"], op != kStartOp && op != kEndOp) << op;
  }
  Event heartbeat = sample(kHeartbeatOp);
  heartbeat.is_proven = true;
  EXPECT_EQ(written(heartbeat)["is_alert"], false);
  EXPECT_EQ(written(heartbeat)["policy"]["uid"], heartbeat.policy);
}

TEST(Ocsf, WhatTheSchemaCannotHoldIsKeptExactly) {
  Json line = written(hostile("file.read", "caf\xe9"));
  EXPECT_EQ(line["unmapped"]["target_hex"], "636166e9");
  EXPECT_EQ(line["count"], INT32_MAX);
  EXPECT_EQ(line["unmapped"]["count"], UINT64_MAX);
}

}  // namespace
}  // namespace cordon
