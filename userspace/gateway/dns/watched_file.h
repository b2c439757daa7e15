#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "base/fd.h"

namespace cordon {

// A file beneath the launcher's root, which may be replaced while the sandbox runs.
class WatchedFile {
 public:
  WatchedFile(int root, const char* path) : root_(root), path_(path) {}

  // Its text, if that may differ from the last and can be read.
  std::optional<std::string> read_if_changed();

 private:
  int root_;
  const char* path_;
  std::tuple<ino_t, off_t, time_t, long> version_;
};

}  // namespace cordon
