#include <fmt/core.h>
#include <pwd.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "client/connection.h"
#include "events/json_writer.h"

namespace cordon {
namespace {

std::string user_name(uid_t uid) {
  const passwd* account = getpwuid(uid);
  return account != nullptr ? printable(account->pw_name) : std::to_string(uid);
}

std::string age(int64_t started_us) {
  const int64_t seconds = std::max<int64_t>(0, (now_us() - started_us) / 1'000'000);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

const char* mode(const SandboxInfo& info) { return info.audit ? "audit" : "enforce"; }

void print_json(const std::vector<SandboxInfo>& sandboxes) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const SandboxInfo& info : sandboxes) {
    list.push_back({{"name", info.name},
                    {"id", info.id},
                    {"uid", info.uid},
                    {"pid", info.pid},
                    {"started", format_time(info.started_us)},
                    {"mode", mode(info)},
                    {"events", info.events},
                    {"folder", info.folder},
                    {"cgroup", info.cgroup},
                    {"command", info.command}});
  }
  fmt::print("{}", json_line(list));
}

void print_table(const std::vector<SandboxInfo>& sandboxes) {
  constexpr const char* kRow = "{:{}}  {:16}  {:8}  {:>7}  {:>8}  {:7}  {:>6}  {}\n";
  size_t width = 4;
  for (const SandboxInfo& info : sandboxes) width = std::max(width, info.name.size());
  fmt::print(kRow, "NAME", width, "ID", "USER", "PID", "AGE", "MODE", "EVENTS", "COMMAND");
  for (const SandboxInfo& info : sandboxes) {
    fmt::print(kRow, info.name, width, info.id, user_name(info.uid), info.pid, age(info.started_us),
               mode(info), info.events, shell_words(info.command));
  }
}

}  // namespace

int ps_command(bool json) {
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  (json ? print_json : print_table)(ask<SandboxList>(channel, ListRequest{}).sandboxes);
  return 0;
}

}  // namespace cordon
