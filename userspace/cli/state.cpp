#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/process.h"
#include "base/surroundings.h"
#include "base/text.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "events/json_writer.h"
#include "launch/connection.h"
#include "launch/private_state.h"
#include "launch/privileges.h"

namespace cordon {
namespace {

uint64_t total_bytes(const PrivateState& state) {
  uint64_t total = 0;
  for (const auto& [part, bytes] : state.bytes) total += bytes;
  return total;
}

void print_states_as_json(const std::vector<PrivateState>& states) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const PrivateState& state : states) {
    list.push_back({{"project", state.project},
                    {"folder", state.folder},
                    {"bytes", total_bytes(state)},
                    {"parts", state.bytes}});
  }
  fmt::print("{}", json_line(list));
}

void print_states(const std::vector<PrivateState>& states) {
  constexpr const char* kRow = "{:>6}  {:{}}  {}\n";
  size_t width = std::string_view("PROJECT").size();
  for (const PrivateState& state : states) width = std::max(width, printable(state.project).size());
  fmt::print(kRow, "SIZE", "PROJECT", width, "HOLDS");
  for (const PrivateState& state : states) {
    std::vector<std::string> parts;
    parts.reserve(state.bytes.size());
    for (const auto& [part, bytes] : state.bytes) parts.push_back(printable(part) + " " + short_size(bytes));
    fmt::print(kRow, short_size(total_bytes(state)), printable(state.project), width, fmt::join(parts, ", "));
  }
}

void refuse_if_in_use(const std::string& project, const std::string& home) {
  std::optional<Channel> channel = try_connect();
  if (!channel) return;
  for (const SandboxInfo& info : ask<SandboxList>(*channel, ListRequest{}).sandboxes) {
    if (info.uid == getuid() && !info.is_attachment && find_project(info.folder, home).top == project) {
      throw Error(fmt::format("the sandbox {} is using this project's state", info.name),
                  fmt::format("Let it end, or run `cordon kill {}`.", info.name));
    }
  }
}

void clear_state(const std::string& given, const Context& context) {
  const std::string& home = context.homes.front();
  // A project that is gone still has its state.
  const std::string folder = resolve_links(absolute_path(context.folder, given)).back();
  const bool has_own = access(state_folder_for(folder, home).c_str(), F_OK) == 0;
  const std::string project = has_own ? folder : find_project(folder, home).top;
  refuse_if_in_use(project, home);
  const bool had_state = clear_private_state(project, home);
  fmt::print(stderr, "cordon: {} {}\n",
             had_state ? "removed the private state of" : "there is no private state for",
             printable(project));
}

}  // namespace

int state_command(const Arguments& arguments) {
  if (seems_confined())
    throw Error("private state is managed from outside a sandbox", "Run this in another terminal.");
  become_invoking_user();
  const Context context = Context::of_this_process();
  if (arguments.clear) {
    clear_state(arguments.target, context);
  } else {
    (arguments.json ? print_states_as_json : print_states)(list_private_states(context.homes.front()));
  }
  return 0;
}

}  // namespace cordon
