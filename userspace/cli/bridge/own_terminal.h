#pragma once

#include <sys/ioctl.h>

#include <thread>

#include "base/io.h"

namespace cordon {

// A new terminal in place of this process's standard streams. What comes on the old input is typed there, and
// what it shows goes to the old output. So a package needs nothing but pipes.
class OwnTerminal {
 public:
  // The process must lead a session that has no terminal.
  explicit OwnTerminal(winsize size);
  OwnTerminal(const OwnTerminal&) = delete;
  OwnTerminal& operator=(const OwnTerminal&) = delete;
  // Passes the last output on.
  ~OwnTerminal();

  // After the process's last fork.
  void start() { copier_ = std::thread(&OwnTerminal::copy, this); }
  void resize(winsize size) const { ioctl(master_.get(), TIOCSWINSZ, &size); }

 private:
  void copy();
  void read_keys();
  bool pass_output();

  Fd input_;
  Fd output_;
  Fd master_;
  Fd held_;  // so that the terminal lasts while nobody has it open
  EventFd ended_;
  std::string typed_;
  bool is_within_line_ = false;
  std::thread copier_;
};

}  // namespace cordon
