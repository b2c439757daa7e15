#pragma once

#include "git_guard/command_line.h"

namespace cordon {

// Asks the real git about the repository that a call is for. What git cannot answer is empty.
class Repository {
 public:
  Repository(std::string git, Words options) : git_(std::move(git)), options_(std::move(options)) {}

  [[nodiscard]] std::string text(const Words& question) const;
  // Its first line.
  [[nodiscard]] std::string line(const Words& question) const;
  [[nodiscard]] std::string commit(const std::string& name) const;
  // The files that a command such as `diff A B` lists, from the top of the working tree.
  [[nodiscard]] Words files(Words question) const;

  [[nodiscard]] std::string top() const { return line({"rev-parse", "--show-toplevel"}); }
  // What a path on the command line means.
  [[nodiscard]] std::string absolute(const std::string& path) const;

 private:
  std::string git_;
  Words options_;
};

}  // namespace cordon
