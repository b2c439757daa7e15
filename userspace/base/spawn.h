#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/process.h"

namespace cordon {

using Environment = std::map<std::string, std::string>;

struct Spawn {
  std::string program;               // its full path
  std::vector<std::string> command;  // with the name that it is to have
  Environment variables;
  // These become its descriptors 0, 1, 2 and so on, and it gets no others. -1 stands for /dev/null.
  std::vector<int> descriptors;
  std::string folder = "/";
  bool has_own_session = false;
};

// It does not fork this process. The program starts with default signal handling.
Process spawn(const Spawn& what);

struct Captured {
  int status = 0;
  std::string text;
};

enum class Errors { kCapture, kDiscard };

// Runs a program by its full path, in / and with only these variables, and waits for its output to end.
Captured capture(const std::vector<std::string>& command, const Environment& variables,
                 Errors errors = Errors::kCapture);

// Of NAME=value entries.
Environment environment_of(const std::vector<std::string>& entries);
Environment current_environment();
// Each as NAME=value.
std::vector<std::string> environment_entries(const Environment& variables);

}  // namespace cordon
