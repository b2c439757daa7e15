#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cordon {

// Which stored events are wanted. All conditions must hold; in a list, any entry will do.
struct Filter {
  int64_t since_us = INT64_MIN;
  int64_t until_us = INT64_MAX;
  std::vector<std::string> sandboxes;  // names or ids
  std::vector<uint32_t> users;
  std::vector<std::string> operations;  // "file" stands for all that start with "file."
  std::vector<std::string> decisions;
  std::vector<std::string> targets;  // a part of it, or a glob for the whole
  bool only_unconfined = false;
  uint64_t last = 0;  // only so many of the newest; 0 for all
};

// "2h" ago, "today", "yesterday", or a date with or without a time, which is local unless it says otherwise.
// Throws for anything else.
int64_t parse_time(const std::string& text, int64_t now_us);

}  // namespace cordon
