#pragma once

#include <string>

#include "events/event.h"

namespace cordon {

// The flag that would allow what was refused, a warning if that would give away the host, or why no flag
// can. Printable, and a flag can be pasted into a shell.
std::string advise(const Event& event);

// The whole `cordon allow` command for it, or a shell comment that says why there is none, or nothing.
std::string mend_command(const Event& event);

}  // namespace cordon
