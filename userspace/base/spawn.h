#pragma once

#include <map>
#include <string>
#include <vector>

namespace cordon {

struct Captured {
  int status = 0;
  std::string text;
};

enum class Errors { kCapture, kDiscard };

// Runs a program by its full path, in / and with only these variables, and waits for its output to end.
Captured capture(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                 Errors errors = Errors::kCapture);

// Each as NAME=value.
std::vector<std::string> environment_entries(const std::map<std::string, std::string>& variables);

}  // namespace cordon
