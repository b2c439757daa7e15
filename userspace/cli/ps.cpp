#include <fmt/core.h>
#include <pwd.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/usage.h"
#include "events/json_writer.h"
#include "events/text_writer.h"
#include "launch/connection.h"

namespace cordon {
namespace {

std::string user_name(uid_t uid) {
  const passwd* account = getpwuid(uid);
  return account != nullptr ? printable(account->pw_name) : std::to_string(uid);
}

std::string clock_time(int64_t microseconds) {
  const int64_t seconds = std::max<int64_t>(0, microseconds / 1'000'000);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

const char* mode(const SandboxInfo& info) {
  return info.learns ? "learn" : (info.audit ? "audit" : "enforce");
}

void print_json(const std::vector<SandboxInfo>& sandboxes) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const SandboxInfo& info : sandboxes) {
    const Usage usage = usage_of(info.cgroup);
    list.push_back({{"name", info.name},
                    {"id", info.id},
                    {"uid", info.uid},
                    {"pid", info.pid},
                    {"started", format_time(info.started_us)},
                    {"mode", mode(info)},
                    {"attached", info.is_attachment},
                    {"events", info.events},
                    {"refused", info.refused},
                    {"memory_bytes", usage.memory_bytes},
                    {"tasks", usage.tasks},
                    {"cpu_us", usage.cpu_us},
                    {"folder", info.folder},
                    {"cgroup", info.cgroup},
                    {"command", info.command}});
    if (info.container) list.back()["container"] = container_json(info.container);
  }
  fmt::print("{}", json_line(list));
}

void print_table(const std::vector<SandboxInfo>& sandboxes) {
  constexpr const char* kRow =
      "{:{}}  {:16}  {:8}  {:>7}  {:>8}  {:7}  {:>6}  {:>7}  {:>6}  {:>5}  {:>8}  {}\n";
  size_t width = 4;
  for (const SandboxInfo& info : sandboxes) width = std::max(width, info.name.size());
  fmt::print(kRow, "NAME", width, "ID", "USER", "PID", "AGE", "MODE", "EVENTS", "REFUSED", "MEMORY", "TASKS",
             "CPU", "COMMAND");
  for (const SandboxInfo& info : sandboxes) {
    const Usage usage = usage_of(info.cgroup);
    fmt::print(kRow, info.name, width, info.id, user_name(info.uid), info.pid,
               clock_time(now_us() - info.started_us), mode(info), info.events, info.refused,
               short_size(usage.memory_bytes), usage.tasks, clock_time(static_cast<int64_t>(usage.cpu_us)),
               info.is_attachment ? "(attached to " + printable(info.cgroup) + ")"
                                  : (info.container ? "(" + describe_container(info.container) + ") " : "") +
                                        shell_words(info.command));
  }
}

}  // namespace

int ps_command(const Arguments& arguments) {
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  (arguments.json ? print_json : print_table)(ask<SandboxList>(channel, ListRequest{}).sandboxes);
  return 0;
}

}  // namespace cordon
