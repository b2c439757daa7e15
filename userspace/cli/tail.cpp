#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"
#include "client/connection.h"
#include "events/json_writer.h"
#include "events/text_writer.h"

namespace cordon {

int tail_command(const std::string& name, bool json) {
  start_daemon_if_root();
  Channel channel = connect_to_daemon();
  ask<Done>(channel, TailRequest{name});
  fmt::print(stderr, "cordon: watching {}\n",
             name.empty() ? (geteuid() == 0 ? "all sandboxes" : "your sandboxes") : printable(name));
  const bool colour = wants_colour(STDOUT_FILENO);
  for (;;) {
    const auto event = std::get<Event>(receive_reply(channel));
    if (json || !event.quiet)
      write_all(STDOUT_FILENO, json ? json_line(event) : tail_line(event, colour), "standard output");
  }
}

}  // namespace cordon
