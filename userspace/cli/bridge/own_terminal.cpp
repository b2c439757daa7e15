#include "cli/bridge/own_terminal.h"

#include <pty.h>

#include <csignal>

#include "base/error.h"

namespace cordon {

OwnTerminal::OwnTerminal(winsize size) : input_(copy_of(STDIN_FILENO)), output_(copy_of(STDOUT_FILENO)) {
  int master = -1;
  int other_end = -1;
  checked(openpty(&master, &other_end, nullptr, nullptr, &size), "make a terminal");
  master_ = Fd(master);
  held_ = Fd(other_end);
  for (const int end : {master, other_end}) checked(fcntl(end, F_SETFD, FD_CLOEXEC), "keep the new terminal");
  checked(fcntl(master, F_SETFL, O_NONBLOCK), "use the new terminal");
  checked(ioctl(other_end, TIOCSCTTY, 0), "take the new terminal");
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    checked(dup2(other_end, stream), "use the new terminal");
}

OwnTerminal::~OwnTerminal() {
  ended_.ring();
  if (copier_.joinable()) copier_.join();
  // Closing the terminal hangs it up.
  std::signal(SIGHUP, SIG_IGN);
}

void OwnTerminal::read_keys() {
  typed_.resize(4096);
  typed_.resize(std::max<ssize_t>(read(input_.get(), typed_.data(), typed_.size()), 0));
  if (!typed_.empty()) {
    is_within_line_ = typed_.back() != '\n' && typed_.back() != '\r';
    return;
  }
  // Within a line, the first only passes that line on.
  typed_.assign(is_within_line_ ? 2 : 1, CEOF);
  input_.reset();
}

bool OwnTerminal::pass_output() {
  std::array<char, 16384> bytes;
  const ssize_t count = read(master_.get(), bytes.data(), bytes.size());
  for (ssize_t at = 0; at < count && wait_for(output_.get(), POLLOUT, kForever);) {
    const ssize_t written = write(output_.get(), &bytes.at(at), count - at);
    if (written < 0 && errno != EAGAIN) break;  // Nobody reads it any more.
    at += std::max<ssize_t>(written, 0);
  }
  return count > 0;
}

void OwnTerminal::copy() {
  for (bool has_ended = false; !has_ended;) {
    const short wanted = typed_.empty() ? POLLIN : POLLIN | POLLOUT;
    std::array<pollfd, 3> watched = {{{master_.get(), wanted, 0},
                                      {typed_.empty() ? input_.get() : -1, POLLIN, 0},
                                      {ended_.fd(), POLLIN, 0}}};
    wait_for(watched, kForever);
    has_ended = watched[2].revents != 0;
    if (watched[0].revents != 0) pass_output();
    if (watched[1].revents != 0) read_keys();
    if (!typed_.empty())
      typed_.erase(0, std::max<ssize_t>(write(master_.get(), typed_.data(), typed_.size()), 0));
  }
  // More than a terminal holds can only come from outside the sandbox.
  constexpr int kMostReads = 64;
  for (int reads = 0; reads < kMostReads && pass_output(); reads++) {
  }
}

}  // namespace cordon
