// cordond's own log. Any thread may write to it.
#pragma once

#include <fmt/core.h>
#include <syslog.h>

#include <cstdio>

#include "base/text.h"

namespace cordon {

// These are set before any thread starts.
inline bool logs_to_syslog = false;
inline int lowest_logged_priority = LOG_INFO;

template <typename... Arguments>
void log(int priority, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (priority > lowest_logged_priority) return;
  const std::string line = printable(fmt::format(format, std::forward<Arguments>(arguments)...));
  logs_to_syslog ? syslog(priority, "%s", line.c_str()) : void(std::fprintf(stderr, "%s\n", line.c_str()));
}

}  // namespace cordon
