// git's command line, as gitcli(7) describes it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace cordon {

using Words = std::vector<std::string>;

// git OPTIONS COMMAND ARGUMENTS
struct GitCall {
  Words options;
  std::string command;
  Words arguments;
};
GitCall parse_git_call(std::span<const std::string> words);

struct GitArguments {
  // Single letters are among these one by one, as "-f".
  std::map<std::string, std::string> options;
  Words operands;
  Words paths;  // after "--"

  [[nodiscard]] bool has_any(std::string_view names) const;
};
// The lists of options, here and in has_any(), are parted by blanks.
GitArguments parse_git_arguments(const Words& arguments, std::string_view options_with_values);

}  // namespace cordon
