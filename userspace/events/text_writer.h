#pragma once

#include <string>

#include "protocol/event.h"

namespace cordon {

// Whether this descriptor is a terminal that wants colour.
bool wants_colour(int fd);

// "nginx:1.27 in shop/web-0"
std::string describe_container(const Container& container);

// "file.read /home/u/.ssh/id", printable.
std::string describe_action(const Event& event);

// One short line for the standard error of a run.
std::string run_line(const Event& event, bool colour);

// Sandbox, decision, action, process and rule, printable.
std::string describe_event(const Event& event, bool colour);

// One line for `cordon log`, with the date.
std::string log_line(const Event& event, bool colour);

// One line for `cordon tail`, with time, sandbox, process, rule and fix.
std::string tail_line(const Event& event, bool colour);

}  // namespace cordon
