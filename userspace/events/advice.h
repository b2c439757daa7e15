#pragma once

#include <string>
#include <vector>

#include "protocol/event.h"

namespace cordon {

// What would allow a refused operation. All that it shows is printable, and flags can be pasted into a shell.
struct Hint {
  struct Flag {
    std::string name;
    std::string rule;
    std::string path;  // that --read or --write grants
  };

  std::vector<Flag> flags;
  std::string remark;       // in place of the flags, or to follow them
  std::string obstacle;     // the rule that they lift; empty where only a grant is missing
  bool is_removal = false;  // of a protected name

  [[nodiscard]] std::string text() const;
};

// The rule that names this very path or abstract name.
std::string rule_for(const std::string& target);

// The same for a request. Empty if none can.
std::string rule_for_request(const std::string& method, const std::string& target);

// The flags that would allow what was refused, a warning if that would give away the host, or why no flag
// can.
Hint hint_for(const Event& event);
std::string advise(const Event& event);

// The whole `cordon allow` command for it, or a shell comment that says why there is none, or nothing.
std::string allow_command_for(const Event& event);

}  // namespace cordon
