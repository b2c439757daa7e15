#pragma once

#include <optional>
#include <string>
#include <vector>

#include "events/filter.h"
#include "launch/run.h"
#include "policy/load/loader.h"

namespace cordon {

inline constexpr int kExitTrouble = 2;

// The filters of `log` and `report`, as they were typed.
struct SearchOptions {
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::vector<std::string> users;
  Filter filter;  // the rest
};

struct Arguments {
  int (*subcommand)(const Arguments&) = nullptr;
  int status = 0;  // if there is none, because help was printed
  PolicyChoice choice;
  RunOptions run;
  SearchOptions search;
  std::string name;
  std::string question;
  std::string target;
  std::string format;
  std::optional<std::string> file;
  std::optional<std::string> script;
  int control_fd = -1;
  bool has_separator = false;  // before COMMAND
  bool any_program = false;
  bool asks = false;
  bool clear = false;
  bool debug = false;
  bool dry_run = false;
  bool fix = false;
  bool force = false;
  bool json = false;
  bool ocsf = false;
  bool once = false;
  bool save = false;
};

// `words` start with the subcommand.
Arguments parse_arguments(std::vector<std::string> words);

}  // namespace cordon
