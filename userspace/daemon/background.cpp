#include "daemon/background.h"

#include <sys/socket.h>

#include "base/error.h"
#include "base/io.h"
#include "base/process.h"

namespace cordon {

Fd fork_to_background() {
  checked(close_range(STDERR_FILENO + 1, ~0U, 0), "close inherited descriptors");
  auto [parent_end, child_end] = make_socket_pair();
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    setsid();
    checked(chdir("/"), "change to /");
    return std::move(child_end);
  }
  child_end.reset();
  _exit(read_all(parent_end.get(), "from cordond").empty() ? wait_for_exit(child) : 0);
}

void leave_terminal(Fd parent) {
  const Fd nowhere = open_file("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    checked(dup2(nowhere.get(), stream), "close a stream");
  send(parent.get(), "!", 1, MSG_NOSIGNAL);
}

}  // namespace cordon
