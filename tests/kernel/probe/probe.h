// `probe ACTION ARGUMENT...` makes system calls that a shell cannot. It exits 0 if they all succeed.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

using Arguments = std::vector<std::string>;
using Actions = std::map<std::string, void (*)(const Arguments&)>;

template <typename Result>
Result must(Result result) {
  if (result >= 0) return result;
  std::perror("probe");
  std::exit(1);
}

Actions file_actions();
Actions socket_actions();
Actions process_actions();
